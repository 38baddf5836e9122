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
	"syscall"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/exec"
	"evalctl/jobs/internal/score"
	"evalctl/jobs/internal/spec"
)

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
//
// What the machine disturbs is executed again, by the rule in restart.go.
func (e *Executor) Execute(ctx context.Context, slot *Slot, key Key, onRestart OnRestart) (*artifacts.Trial, error) {
	c, err := e.snapshot.Case(key.Case)
	if err != nil {
		return nil, err
	}
	defer slot.endTurn()
	h := &history{onRestart: onRestart}
	for {
		writer := e.run.NewTrial()
		writer.OnFull = func() bool { return slot.wait(ctx, syscall.ENOSPC, true) }
		a := &attempt{Executor: e, slot: slot, c: c, key: key, history: h, writer: writer}
		t, err := a.executeOnce(ctx)
		if err == nil {
			return t, nil
		}
		writer.Discard()
		if !errors.Is(err, errRestart) {
			return nil, err
		}
		if slot.stopping() {
			return nil, ErrShutdown
		}
	}
}

// executeOnce fails with [errRestart] if the whole attempt is to be executed again.
func (a *attempt) executeOnce(ctx context.Context) (*artifacts.Trial, error) {
	if err := a.awaitTurn(ctx, a.paid()); err != nil {
		return nil, err
	}
	err := a.execute(ctx)
	switch {
	case errors.Is(err, errDisturbed):
		err = a.restartRunner()
	case errors.Is(err, errWorkspaceLost):
		a.recordRunner("the scorers were disturbed, and the workspace could not be put back as the runner left it")
		err = errRestart
	}
	if err != nil {
		return nil, err
	}
	return a.finish()
}

// restartRunner returns [errRestart] after a disturbed runner, or else makes the trial an error.
func (a *attempt) restartRunner() error {
	d := a.disturbance
	why := a.history.runner.exhausted(d.Cause)
	switch {
	case why == "":
		a.countRestart(&a.history.runner, d.Disturbance)
		a.recordRunner(string(d.Cause))
		return errRestart
	case d.err != nil:
		return d.err // Nothing has run.
	}
	a.failRunner(diag.RunnerFailed, why)
	a.verdict.Scores, a.scorerRuns = nil, nil
	if a.captured {
		return nil
	}
	return a.storeUncaptured()
}

// recordRunner records the runner's execution as set aside, if there was one.
func (a *attempt) recordRunner(reason string) {
	if a.runner == nil {
		return
	}
	restart := artifacts.Restart{
		Step:       runnerStep,
		Reason:     reason,
		DurationMS: a.runner.Duration.Milliseconds(),
		Metrics:    a.execution.Metrics,
	}
	a.recordRestart(restart, *a.runner)
}

// storeUncaptured stores the logs of a runner whose work could not be captured, and an empty diff.
func (a *attempt) storeUncaptured() error {
	var res exec.Result
	if a.runner != nil {
		res = a.runner.Result
	}
	a.execution.DurationMS = res.Duration.Milliseconds()
	a.evidence.Output = score.Output{Cap: a.run.Info.Runner.MaxOutputBytes}
	if err := a.storeStreams(res); err != nil {
		return err
	}
	if err := a.writer.Add(artifacts.PatchFile, nil); err != nil {
		return fmt.Errorf("storing an empty patch: %w", err)
	}
	noChanges := artifacts.Diff{ChangedPaths: []artifacts.Change{}}
	if err := a.writer.AddJSON(artifacts.DiffFile, noChanges); err != nil {
		return fmt.Errorf("storing an empty diff: %w", err)
	}
	return nil
}
