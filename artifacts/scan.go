package artifacts

import (
	"errors"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"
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
	// started lists the trials to read in a partial scan, which may be a few of millions.
	started []trialOf
}

type trialOf struct {
	c      *Case
	repeat int
}

func (r *Run) newScanner(o scanOptions) (*scanner, error) {
	s := &scanner{scanOptions: o, run: r}
	if o.partial {
		return s, s.listStarted()
	}
	var err error
	s.cases, err = r.Cases()
	if err != nil {
		return nil, err
	}
	return s, s.listAttempts()
}

// listAttempts lists them rather than count them from the verdict: a power cut may have torn one.
func (s *scanner) listAttempts() error {
	names, err := atomicfile.Names(filepath.Join(s.run.Dir, attemptsDir))
	if err != nil {
		return err
	}
	s.retried = map[string][]int{}
	for _, name := range names {
		trial, number, _ := strings.Cut(name, "#")
		if n, ok := parseNumber(number); ok {
			s.retried[trial] = append(s.retried[trial], n)
		}
	}
	return nil
}

// listStarted finds the trials that have a result or an attempt.
func (s *scanner) listStarted() error {
	names, err := atomicfile.Names(filepath.Join(s.run.Dir, casesDir))
	if err != nil {
		return err
	}
	// The attempts come second, so that they include all those of a trial that has a result.
	if err := s.listAttempts(); err != nil {
		return err
	}
	repeats := map[string][]int{} // by the escaped id of their case
	for _, name := range slices.AppendSeq(names, maps.Keys(s.retried)) {
		escaped, repeat, ok := parseTrialName(name)
		if ok && repeat <= s.run.Info.Parameters.Repeat {
			repeats[escaped] = append(repeats[escaped], repeat)
		}
	}
	return s.run.readIndex(func(c Case) bool {
		escaped := escape(c.ID)
		slices.Sort(repeats[escaped])
		for _, repeat := range slices.Compact(repeats[escaped]) {
			s.started = append(s.started, trialOf{&c, repeat})
		}
		delete(repeats, escaped)
		return len(repeats) > 0
	})
}

func (s *scanner) count() int {
	if s.partial {
		return len(s.started)
	}
	return s.run.Info.TrialCount()
}

func (s *scanner) nth(i int) (c Case, repeat int) {
	if s.partial {
		return *s.started[i].c, s.started[i].repeat
	}
	repeats := s.run.Info.Parameters.Repeat
	return s.cases[i/repeats], i%repeats + 1
}

// all yields the trials, by case and then by repeat. The readers take turns, so taking from each in
// turn keeps the order.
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
		for i := range s.count() {
			if !yield(<-lanes[i%scanReaders]) {
				return
			}
		}
	}
}

func (s *scanner) readFrom(first int, lane chan<- scanned, stop <-chan struct{}) {
	for i := first; i < s.count(); i += scanReaders {
		select {
		case lane <- s.read(s.nth(i)):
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
