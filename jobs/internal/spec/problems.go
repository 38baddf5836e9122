package spec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/textfile"
)

const (
	// maxProblems keeps the answer readable when every row of a large file has a problem of its own.
	maxProblems = 200
	// maxRepeats is how often one mistake is listed. If it occurs more often, it is listed once, with a count.
	maxRepeats = 3
)

// Problems collects what is wrong with a suite, so that all of it can be reported at once.
type Problems struct {
	list     []listedProblem
	mistakes map[mistakeKey]*mistake
	count    int
	unlisted int
}

type listedProblem struct {
	err *diag.Error
	of  *mistake
}

// A mistake is the problems of one file that differ only in their place.
type mistake struct {
	first []*diag.Error // up to one more than maxRepeats
	count int
}

type mistakeKey struct{ file, what string }

// Add records a problem.
func (p *Problems) Add(err error) {
	for _, e := range diag.All(err) {
		p.add(e, strings.TrimPrefix(e.Message, e.File+":"+strconv.Itoa(e.Line)))
	}
}

// add records a problem. Those with the same what are one mistake.
func (p *Problems) add(err *diag.Error, what string) {
	p.count++
	key := mistakeKey{err.File, what}
	m, seen := p.mistakes[key]
	if !seen {
		if len(p.mistakes) == maxProblems {
			p.unlisted++
			return
		}
		if p.mistakes == nil {
			p.mistakes = map[mistakeKey]*mistake{}
		}
		m = &mistake{}
		p.mistakes[key] = m
	}
	m.count++
	if len(m.first) <= maxRepeats {
		m.first = append(m.first, err)
		p.list = append(p.list, listedProblem{err, m})
	}
}

// AddText records a failure to read file as text or JSON.
func (p *Problems) AddText(code diag.Code, file string, err error) {
	if e, ok := errors.AsType[*textfile.Error](err); ok {
		p.Add(code.Errorf("%s", e.Cause).Hintf("%s", e.Hint).At(file, e.Line))
		return
	}
	p.Add(code.Errorf("%v", err).Hintf("check that the file is whole and readable").At(file, 0))
}

// Err joins the problems, and is nil if there are none.
func (p *Problems) Err() error {
	var errs []error
	for _, listed := range p.list {
		switch {
		case listed.of.count <= maxRepeats:
			errs = append(errs, listed.err)
		case listed.err == listed.of.first[0]:
			errs = append(errs, listed.of.summary())
		}
	}
	if p.unlisted > 0 {
		errs = append(errs, diag.CaseInvalid.Errorf("%d more problems", p.unlisted).Hintf("fix those above first"))
	}
	return errors.Join(errs...)
}

// summary is the mistake's first problem, and says where the next ones are.
func (m *mistake) summary() *diag.Error {
	var lines []string
	for _, e := range m.first[1:] {
		lines = append(lines, strconv.Itoa(e.Line))
	}
	if m.count > len(m.first) {
		lines = append(lines, "…")
	}
	summary := *m.first[0]
	summary.Message += fmt.Sprintf("; the same %d more times", m.count-1)
	if summary.Line > 0 {
		summary.Message += ", on lines " + strings.Join(lines, ", ")
	}
	return &summary
}

// problem is one that has been recorded, and may still be given a better hint.
type problem struct{ err *diag.Error }

func (p problem) Hintf(format string, args ...any) { p.err.Hint = fmt.Sprintf(format, args...) }

func (p problem) Among(got string, valid []string) { *p.err = *p.err.Among(got, valid) }
