package engine

import (
	"context"
	"errors"
	"os"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/trial"
)

const (
	// MaxTroubles is how often a worker fails at a trial, other than for lack of space, before
	// it gives up on the run.
	MaxTroubles = 5
	// CrashBudget is how many workers may die with work that makes no progress. The last of them
	// has no other work, so that neighbours are never blamed.
	CrashBudget = 3
)

// Interrupted is the reason of a run that was stopped by a shutdown.
func Interrupted(id string) *diag.Error {
	return diag.RunInterrupted.Errorf("run %s was interrupted", id)
}

// WillRetry reports whether a finished attempt is to be followed by another. A fail never is.
func WillRetry(t *artifacts.Trial, p artifacts.Parameters) bool {
	return t.Verdict.Status == artifacts.Error && t.Verdict.Attempt <= p.Retries
}

// redactedError is trouble that may name a file of the runner's, and will be stored in the spool.
type redactedError struct {
	cause error
	text  string
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

// execute makes one attempt and publishes it.
func (r *Run) execute(ctx context.Context, slot *trial.Slot, key trial.Key) artifacts.Status {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.live, cancel)()

	named := event.Trial(artifacts.TrialID{Case: r.ids[key.Case], Repeat: key.Repeat}, key.Attempt)
	r.log.Event(event.TrialStart).Func(named).Int("slot", slot.Index).Send()
	t, err := r.executor.Execute(ctx, slot, key)
	if err == nil {
		err = r.publish(ctx, t)
	}
	switch {
	case err != nil:
		if ctx.Err() != nil || errors.Is(err, trial.ErrShutdown) {
			err = Interrupted(r.Info.RunID)
			if r.live.Err() != nil {
				err = Canceled(r.Info.RunID)
			}
		}
		err = redactedError{err, r.executor.Redact(err.Error())}
		r.log.Event(event.TrialPending).Func(named).Str("code", string(diag.First(err).Code)).Str("error", err.Error()).Send()
		r.update(func() { r.leavePending(key, err) })
		return ""
	case WillRetry(t, r.Info.Parameters):
		r.update(func() { r.retry(key, t) })
		return ""
	}
	r.update(func() { r.finish(t) })
	return t.Verdict.Status
}

func (r *Run) publish(ctx context.Context, t *artifacts.Trial) error {
	publish := r.Publish
	if WillRetry(t, r.Info.Parameters) {
		publish = r.PublishAttempt
	}
	for {
		err := publish(t)
		if atomicfile.IsFull(err) && r.pool.AwaitRoom(ctx) {
			continue
		}
		if err != nil {
			_ = os.RemoveAll(t.Dir)
		}
		return err
	}
}

func (r *Run) finish(t *artifacts.Trial) {
	r.running, r.troubles = r.running-1, 0
	r.ledger.record(t, false)
	r.log.Event(event.TrialFinish).Func(event.Outcome(t)).Func(event.Progress(r.ledger.counts, r.Info.TrialCount())).Send()
	if r.Progress != nil {
		r.Progress(r.ledger.counts)
	}
}

func (r *Run) retry(key trial.Key, t *artifacts.Trial) {
	r.running, r.troubles = r.running-1, 0
	r.ledger.record(t, true)
	pause := Backoff(key.Attempt)
	r.log.Event(event.TrialRetry).Func(event.Outcome(t)).Int64("backoff_ms", pause.Milliseconds()).Send()
	key.Attempt++
	r.postpone(key, pause)
}

// leavePending handles the harness's own trouble, which never becomes a verdict. Someone is
// waiting for a command in the foreground, so that stops; a worker tries again.
func (r *Run) leavePending(key trial.Key, err error) {
	r.running, r.troubles = r.running-1, r.troubles+1
	if !atomicfile.IsFull(err) {
		r.failures[key]++
	}
	if !r.pool.patient() || !diag.Is(err, diag.Storage) || r.failures[key] >= MaxTroubles {
		r.halt(err)
		return
	}
	// The run's other trials would meet the same trouble, so they wait too.
	pause := Backoff(1 + (r.troubles-1)/r.pool.Slots)
	r.restUntil = time.Now().Add(pause)
	r.postpone(key, pause)
}

func (r *Run) postpone(key trial.Key, d time.Duration) {
	r.ledger.postpone(key, d)
	time.AfterFunc(d, r.wake)
}
