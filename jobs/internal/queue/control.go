package queue

import (
	"context"
	"errors"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
)

// Cancel stops a run and waits until it has stopped. Finished trials are kept. A run that is
// complete or dead stays so. If ctx ends first, the request still stands.
func Cancel(ctx context.Context, run Run) error {
	var stored bool // the cancel was seen, and waits for the running trials to be cut off
	return poll(ctx, func() (bool, error) {
		facts, err := run.Facts(ctx)
		if err != nil {
			return true, err // even in an outage, since the request may not have been stored
		}
		if state := stateOf(facts); state == Completed || state == Canceled || state == Dead {
			return true, nil
		}
		if facts.canceled() {
			stored = true
			return false, nil
		}
		if stored {
			return true, nil // it stopped between two looks, and someone has retried it
		}
		err = requestCancel(ctx, run)
		return err != nil, err
	})
}

func requestCancel(ctx context.Context, run Run) error {
	if err := CheckNotFleetCopy(run); err != nil {
		return err
	}
	return run.Cancel(ctx)
}

// Retry queues a run that stopped again, to continue at its first unfinished trial.
func Retry(ctx context.Context, run Run, ack artifacts.Acknowledgment, change engine.LimitChange) error {
	for {
		if err := checkRetriable(ctx, run); err != nil {
			return err
		}
		err := run.Requeue(ctx, ack, change)
		if !errors.Is(err, ErrChanged) {
			return err
		}
	}
}

func checkRetriable(ctx context.Context, run Run) error {
	status, err := StatusOf(ctx, run)
	if err != nil {
		return err
	}
	id := status.RunID
	switch {
	case status.State == Completed:
		return diag.RunConflict.Errorf("run %s is complete, and a verdict is never retried", id).
			Hintf("get its results with evalctl wait, and make a new run of what did not pass with: "+
				"evalctl replay --failed %s --acknowledge-unsandboxed-runner", id)
	case run.Header().Schedule == nil:
		return NoJobError(id)
	case status.State == Running:
		return BusyError(id)
	}
	return CheckNotFleetCopy(run)
}

// CheckNotFleetCopy refuses to act on the local copy of a fleet's run. Continued in both places,
// its trials would be paid for twice, and it would have two sets of verdicts.
func CheckNotFleetCopy(run Run) error {
	header := run.Header()
	if !header.isFleetCopy() {
		return nil
	}
	return diag.Usage.Errorf("run %s belongs to a fleet, and %s is only a copy", header.RunID, header.Dir).
		Hintf("continue or cancel it there, with evalctl jobs retry or jobs cancel, and --fleet")
}

// NoJobError refuses to retry a run that no queue can hold.
func NoJobError(id string) error {
	return diag.Usage.Errorf("run %s has no job in a spool", id).
		Hintf("continue it with: evalctl run --resume %s --acknowledge-unsandboxed-runner", id)
}

// BusyError refuses to change a run that is being executed.
func BusyError(id string) error {
	return diag.RunBusy.Errorf("a worker is executing run %s", id).Hintf("follow it with: evalctl wait %s", id)
}
