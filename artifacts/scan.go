package artifacts

import (
	"errors"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
)

const (
	scanReaders   = 4
	scanReadAhead = 4 // for each reader; a trial's verdict may be megabytes
)

// scanned is what the run holds of one planned trial.
type scanned struct {
	of       Case
	trial    *Trial // nil if it has not finished
	attempts []*Trial
	err      error
}

type scanOptions struct {
	verify  bool // check every file of a trial, not only its records
	partial bool // leave out missing and torn trials
}

// scanner reads a run's trials.
type scanner struct {
	scanOptions
	run     *Run
	cases   []Case
	retried map[string][]int // the stored attempts, by the name of their trial
}

func (r *Run) newScanner(o scanOptions) (*scanner, error) {
	cases, err := r.Cases()
	if err != nil {
		return nil, err
	}
	// Attempts are listed rather than counted from the verdict: a power cut may have torn one.
	names, err := atomicfile.Names(filepath.Join(r.Dir, attemptsDir))
	retried := map[string][]int{}
	for _, name := range names {
		trial, number, _ := strings.Cut(name, "#")
		if n, err := strconv.Atoi(number); err == nil && strconv.Itoa(n) == number {
			retried[trial] = append(retried[trial], n)
		}
	}
	return &scanner{scanOptions: o, run: r, cases: cases, retried: retried}, err
}

// all yields every planned trial, by case and then by repeat. The readers take turns, so taking
// from each in turn keeps the order.
func (s *scanner) all() iter.Seq[scanned] {
	return func(yield func(scanned) bool) {
		var readers sync.WaitGroup
		defer readers.Wait()
		stop := make(chan struct{})
		defer close(stop)

		var lanes [scanReaders]chan scanned
		for i := range lanes {
			lanes[i] = make(chan scanned, scanReadAhead)
			readers.Go(func() { s.readFrom(i, lanes[i], stop) })
		}
		for i := range s.run.Info.TrialCount() {
			if !yield(<-lanes[i%scanReaders]) {
				return
			}
		}
	}
}

func (s *scanner) readFrom(first int, lane chan<- scanned, stop <-chan struct{}) {
	repeats := s.run.Info.Parameters.Repeat
	for i := first; i < s.run.Info.TrialCount(); i += scanReaders {
		select {
		case lane <- s.read(s.cases[i/repeats], i%repeats+1):
		case <-stop:
			return
		}
	}
}

func (s *scanner) read(c Case, repeat int) scanned {
	id, found := TrialID{c.ID, repeat}, scanned{of: c}
	for _, n := range slices.Sorted(slices.Values(s.retried[id.String()])) {
		attempt, err := s.accept(s.run.Attempt(id, n))
		if err != nil {
			return scanned{err: damagedIfMissing(s.run.attemptDir(id, n), err)}
		}
		if attempt != nil {
			found.attempts = append(found.attempts, attempt)
		}
	}
	trial, err := s.accept(s.run.Trial(id))
	if err != nil {
		return scanned{err: damagedIfMissing(s.run.trialDir(id), err)}
	}
	found.trial = trial
	return found
}

// accept applies the options to a trial just opened. It returns nil for one to leave out.
func (s *scanner) accept(t *Trial, err error) (*Trial, error) {
	if err == nil && s.verify {
		err = t.Verify()
	}
	if s.partial && (errors.Is(err, fs.ErrNotExist) || diag.Is(err, diag.RunCorrupt)) {
		return nil, nil
	}
	return t, err
}

func damagedIfMissing(dir string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return damaged(dir, err)
	}
	return err
}
