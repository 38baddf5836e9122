package engine

import (
	"context"
	"errors"
	"os"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/trial"
)

// Task is one trial that a [Source] has handed to a slot.
type Task struct {
	RunID string
	Log   event.Log
	// Canceled ends when the run is canceled.
	Canceled context.Context
	// HarnessErrors is the count that the trial was last released with.
	HarnessErrors int
	// Backoff belongs to the source, which hands out no trial that it covers until it is over.
	Backoff *Backoff
	Lease   Lease
}

// Lease is a backend's hold on one trial. It stores what the engine decides, and decides nothing.
// The engine calls Open, perhaps Commit, and then exactly one of Finish, Release and Stop.
type Lease interface {
	// Open makes the run ready to execute, and describes the attempt that is due.
	Open(ctx context.Context) (Attempt, error)
	// Commit stores a finished attempt: as the trial's result if it is final, and otherwise as one
	// that will be retried. It fails with [ErrSuperseded] if another worker's came first.
	Commit(ctx context.Context, t *artifacts.Trial, final bool) error
	// Finish ends the lease of a trial whose result is committed, and calls report with the run's
	// progress.
	Finish(ctx context.Context, report func(event.Progress))
	// Release offers the trial again after a delay.
	Release(ctx context.Context, delay time.Duration, harnessErrors int)
	// Stop gives the trial up, and has the run go where [DispositionOf] the reason says.
	Stop(ctx context.Context, reason error)
}

// ErrSuperseded means that the attempt was already committed by another worker.
var ErrSuperseded = errors.New("another worker's result came first; this one is discarded")

// Attempt is the next execution of a trial, with what its run has spent so far.
type Attempt struct {
	Executor Executor
	Key      trial.Key
	ID       artifacts.TrialID
	Retries  int
	Limits   artifacts.Limits
	Spent    Spent
}

// Executor is a [trial.Executor].
type Executor interface {
	Execute(ctx context.Context, slot *trial.Slot, key trial.Key) (*artifacts.Trial, error)
	Redact(text string) string
}

// execute makes one attempt at a task's trial and ends its lease. Every trial goes through here,
// whether it is in the foreground, in the spool or on a fleet.
func (p *Pool) execute(ctx context.Context, slot *trial.Slot, task *Task) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(task.Canceled, cancel)
	defer stopWatching()

	attempt, err := task.Lease.Open(ctx)
	if err != nil {
		err = task.cause(ctx, err)
		if _, again := afterHarnessError(err, task.HarnessErrors); again {
			task.Log.Failure(event.WorkerWarning, err).Send() // a job that stops logs its reason itself
		}
		p.leavePending(ctx, task, err)
		return
	}
	// Checking before each attempt keeps the overshoot to the trials that are already running.
	if reason := CheckLimits(attempt.Limits, attempt.Spent); reason != nil {
		task.Lease.Stop(ctx, reason)
		return
	}

	fields := event.Trial(attempt.ID, attempt.Key.Attempt)
	task.Log.Event(event.TrialStart).Func(fields).Int("slot", slot.Index).Send()
	t, err := attempt.executeAndCommit(ctx, slot, task.Lease)
	switch {
	case errors.Is(err, ErrSuperseded):
		task.Log.Failure(event.WorkerWarning, diag.RunConflict.Errorf("%v", err)).Func(fields).Send()
		task.Lease.Release(ctx, 0, 0)
	case err != nil:
		err = redact(task.cause(ctx, err), attempt.Executor)
		task.Log.Failure(event.TrialPending, err).Func(fields).Send()
		p.leavePending(ctx, task, err)
	case willRetry(t.Verdict, attempt.Retries):
		task.Backoff.reset()
		delay := retryDelay(t.Verdict.Attempt)
		task.Log.Event(event.TrialRetry).Func(event.Outcome(t)).Int64("backoff_ms", delay.Milliseconds()).Send()
		task.Lease.Release(ctx, delay, 0)
	default:
		task.Backoff.reset()
		p.countFinished(t.Verdict.Status)
		task.Lease.Finish(ctx, func(progress event.Progress) {
			task.Log.Event(event.TrialFinish).Func(event.Outcome(t)).Func(event.ProgressFields(progress)).Send()
		})
	}
}

func (a Attempt) executeAndCommit(ctx context.Context, slot *trial.Slot, lease Lease) (*artifacts.Trial, error) {
	t, err := a.Executor.Execute(ctx, slot, a.Key)
	if err != nil {
		return nil, err
	}
	if err := lease.Commit(ctx, t, !willRetry(t.Verdict, a.Retries)); err != nil {
		_ = os.RemoveAll(t.Dir) // what is left is removed when the run is next opened
		return nil, err
	}
	return t, nil
}

// leavePending ends the lease of a trial that the harness could not see through. That never
// becomes a verdict.
func (p *Pool) leavePending(ctx context.Context, task *Task, err error) {
	count, again := afterHarnessError(err, task.HarnessErrors)
	// Somebody is waiting for a command in the foreground, so that stops at once.
	if !again || !p.isDaemon() {
		task.Lease.Stop(ctx, err)
		return
	}
	task.Backoff.extend(p.Slots)
	task.Lease.Release(ctx, 0, count)
}

// cause replaces an error that only comes of being cut off with the reason for that.
func (t *Task) cause(ctx context.Context, err error) error {
	switch {
	case t.Canceled.Err() != nil:
		return Canceled(t.RunID)
	case ctx.Err() != nil, errors.Is(err, trial.ErrShutdown):
		return Interrupted(t.RunID)
	}
	return err
}

// redact removes the run's secrets from err, which may name a file that the runner made.
func redact(err error, executor Executor) error {
	coded := *diag.First(err)
	coded.Message = executor.Redact(coded.Message)
	return WithCause(&coded, err)
}
