// Package trial executes one trial: a function of a snapshot and a (case, repeat) that yields one
// directory. Foreground runs, the spool and the fleet all come through here.
//
// Start with attempt.go, which has a trial's four steps: prepare, produce, capture and score. An
// [Executor] holds what the trials of one run share. A [Slot] holds what successive trials, of any
// run, execute with: their workspaces and a [Launcher].
package trial

import (
	"context"
	"errors"
	"fmt"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/exec"
	"evalctl/jobs/internal/spec"
)

// maxTries is how often in a row a trial may lose its supervisor or fill the disk before that
// counts as its own error.
const maxTries = 3

// ErrShutdown means that a shutdown may have reached the command, so its result does not count.
var ErrShutdown = errors.New("cut off by a shutdown")

// Executor executes the trials of one run. It is safe for concurrent use.
type Executor struct {
	run      *artifacts.Run
	snapshot *spec.Snapshot
	env      environment
	producer producer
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
	snapshot, err := spec.OpenSnapshot(run)
	if err != nil {
		return nil, err
	}
	producer, err := openProducer(run.Info)
	if err != nil {
		snapshot.Close()
		return nil, err
	}
	return &Executor{run: run, snapshot: snapshot, env: env, producer: producer}, nil
}

func openProducer(info artifacts.Info) (producer, error) {
	if info.Origin != nil && info.Origin.Verb == Rescore {
		saved, err := openSavedRun(info.Origin.Dir)
		if err != nil {
			return nil, err
		}
		return rescoreProducer{saved}, nil
	}
	if isBuiltin(info.Runner) {
		return builtinProducer{info.Runner.Name}, nil
	}
	return commandProducer{info.Runner}, nil
}

// Close releases the snapshot, and in a rescoring that of the saved run.
func (e *Executor) Close() {
	e.snapshot.Close()
	if p, ok := e.producer.(rescoreProducer); ok {
		p.saved.close()
	}
}

// Redact removes the run's secrets from text that is going to be logged.
func (e *Executor) Redact(text string) string { return e.env.redactor.String(text) }

// Execute makes one attempt and returns its directory, whole but not yet published. Whatever the
// runner does gives a verdict. An error is the harness's own, and the trial is still to do.
func (e *Executor) Execute(ctx context.Context, slot *Slot, key Key) (*artifacts.Trial, error) {
	c, err := e.snapshot.Case(key.Case)
	if err != nil {
		return nil, err
	}
	var restarts []diag.Warning
	for try := 1; ; try++ {
		a := e.newAttempt(ctx, slot, c, key)
		a.warn(restarts...)
		t, err := a.execute(ctx)
		if err == nil {
			return t, nil
		}
		a.writer.Discard()

		reason := restartReason(err, slot)
		if reason == "" {
			return nil, err
		}
		if slot.stoppingSoon(ctx) {
			return nil, ErrShutdown
		}
		if try == maxTries {
			return e.newAttempt(ctx, slot, c, key).giveUp(fmt.Sprintf("%s, %d times in a row", reason, try))
		}
		restarts = append(restarts, diag.TrialRestarted.Warnf("%s, so it was started again", reason))
	}
}

func (e *Executor) newAttempt(ctx context.Context, slot *Slot, c *spec.Case, key Key) *attempt {
	writer := e.run.NewTrial()
	if slot.onFull != nil {
		writer.OnFull = func() bool { return slot.onFull(ctx) }
	}
	return &attempt{Executor: e, slot: slot, c: c, key: key, writer: writer}
}

// restartReason describes err if the trial itself may have caused it, and is empty otherwise.
func restartReason(err error, slot *Slot) string {
	switch {
	case errors.Is(err, exec.ErrLost):
		return "the process that supervises the trial's commands was killed"
	case errors.Is(err, errDiskFilled) && !slot.workspaces.diskFull():
		// Space came back with the removal of the trial's files.
		return "the work directory's disk filled up during the trial"
	}
	return ""
}

// giveUp stores an error, with empty files, for a trial that the harness could never complete.
func (a *attempt) giveUp(why string) (*artifacts.Trial, error) {
	a.failRunner(diag.RunnerFailed, why)
	empty := []string{artifacts.OutputFile, artifacts.StdoutFile, artifacts.StderrFile, artifacts.PatchFile}
	for _, name := range empty {
		if err := a.writer.Add(name, nil); err != nil {
			return nil, fmt.Errorf("storing an empty %s: %w", name, err)
		}
	}
	noChanges := artifacts.Diff{ChangedPaths: []artifacts.Change{}}
	if err := a.writer.AddJSON(artifacts.DiffFile, noChanges); err != nil {
		return nil, fmt.Errorf("storing an empty diff: %w", err)
	}
	return a.finish()
}
