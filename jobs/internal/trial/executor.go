// Package trial executes one trial: a function of a snapshot and a (case, repeat) that yields one
// directory. Foreground runs, the spool and the fleet all come through here.
package trial

import (
	"context"
	"errors"
	"fmt"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/exec"
	"evalctl/jobs/internal/spec"
)

// maxDisturbed is how often a trial may lose its supervisor or fill the disk before it is
// blamed for that itself.
const maxDisturbed = 3

// ErrShutdown means that a shutdown may have reached the command, so its result does not count.
var ErrShutdown = errors.New("cut off by a shutdown")

// Key names one attempt at one trial.
type Key struct {
	Case    int // position in the run's index
	Repeat  int // from 1
	Attempt int // from 1
}

// Nth is the first attempt at trial n, from 0, of a run with that many cases. Every case is tried
// once before any is repeated.
func Nth(n, cases int) Key { return Key{Case: n % cases, Repeat: n/cases + 1, Attempt: 1} }

// NthID names the trial of [Nth].
func NthID(n int, cases []artifacts.Case) artifacts.TrialID {
	key := Nth(n, len(cases))
	return artifacts.TrialID{Case: cases[key.Case].ID, Repeat: key.Repeat}
}

// Executor executes the trials of one run. It is safe for concurrent use.
type Executor struct {
	run      *artifacts.Run
	snapshot *spec.Snapshot
	env      environment
	saved    *savedRun // nil unless the run rescores another
}

// Open checks that the run can be executed here: that its snapshot is the acknowledged one, and
// that this process has the variables that it requires.
func Open(run *artifacts.Run) (*Executor, error) {
	env, err := newEnvironment(run.Info.Runner)
	if err != nil {
		return nil, err
	}
	if err := spec.VerifySnapshot(run); err != nil {
		return nil, err
	}
	e := &Executor{run: run, env: env}
	if e.snapshot, err = spec.OpenSnapshot(run); err != nil {
		return nil, err
	}
	if origin := run.Info.Origin; origin != nil && origin.Verb == Rescore {
		if e.saved, err = openSavedRun(origin.Dir); err != nil {
			e.Close()
			return nil, err
		}
	}
	return e, nil
}

// Close releases the snapshot.
func (e *Executor) Close() {
	e.snapshot.Close()
	if e.saved != nil {
		e.saved.snapshot.Close()
	}
}

// Redact removes the run's secrets from text that is going to be logged.
func (e *Executor) Redact(text string) string { return e.env.redactor.String(text) }

// Execute makes one attempt and returns its directory, whole but not yet published. Whatever the
// runner does gives a verdict. An error is the harness's own trouble, and the trial is still to do.
func (e *Executor) Execute(ctx context.Context, slot *Slot, key Key) (*artifacts.Trial, error) {
	c, err := e.snapshot.Case(key.Case)
	if err != nil {
		return nil, err
	}
	var restarts []diag.Warning
	for try := 1; ; try++ {
		a := &attempt{Executor: e, slot: slot, c: c, key: key, writer: e.newWriter(ctx, slot)}
		a.warn(restarts...)
		t, err := a.execute(ctx)
		if err == nil {
			return t, nil
		}
		a.writer.Discard()
		cause := disturbance(err, slot)
		switch {
		case cause == "":
			return nil, err
		case slot.stoppingSoon(ctx):
			return nil, ErrShutdown
		case try == maxDisturbed:
			a = &attempt{Executor: e, slot: slot, c: c, key: key, writer: e.newWriter(ctx, slot)}
			return a.giveUp(fmt.Sprintf("%s, %d times in a row", cause, try))
		}
		restarts = append(restarts, diag.TrialRestarted.Warnf("%s, so it was started again", cause))
	}
}

func (e *Executor) newWriter(ctx context.Context, slot *Slot) *artifacts.TrialWriter {
	w := e.run.NewTrial()
	if slot.config.OnFull != nil {
		w.OnFull = func() bool { return slot.config.OnFull(ctx) }
	}
	return w
}

// disturbance names the trouble behind err if the trial itself may have caused it.
func disturbance(err error, slot *Slot) string {
	switch {
	case errors.Is(err, exec.ErrLost):
		return "the process that supervises the trial's commands was killed"
	case errors.Is(err, errFilled) && !diskFull(slot.config.WorkDir):
		// Space came back with the removal of the trial's files.
		return "the work directory's disk filled up during the trial"
	}
	return ""
}

func diskFull(dir string) bool {
	// File systems refuse writes while a few blocks are still counted as free.
	const lastBlocks = 256 << 10
	free, err := atomicfile.FreeSpace(dir)
	return err == nil && free < lastBlocks
}

// giveUp stores an error for a trial that never let the harness see it through.
func (a *attempt) giveUp(why string) (*artifacts.Trial, error) {
	a.failRunner(diag.RunnerFailed, why)
	for _, name := range []string{artifacts.OutputFile, artifacts.StdoutFile, artifacts.StderrFile, artifacts.PatchFile} {
		if err := a.writer.Add(name, nil); err != nil {
			return nil, err
		}
	}
	if err := a.writer.AddJSON(artifacts.DiffFile, artifacts.Diff{ChangedPaths: []artifacts.Change{}}); err != nil {
		return nil, err
	}
	return a.finish()
}
