package jobs

import (
	"context"
	"time"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/spool"
)

// Cancel stops a queued or running run and waits until it has stopped. Finished trials are kept.
// A run that is complete or dead stays so. If ctx ends first, the request still stands.
func (r *Run) Cancel(ctx context.Context) error {
	for {
		status, err := r.state()
		switch {
		case err != nil || status.State == Canceled || status.State == Dead:
			return err
		case status.State == Completed:
			// It may have completed before it saw the request.
			return engine.WithdrawCancel(r.Run)
		}
		if err := r.askToCancel(status); err != nil {
			return err
		}
		if !engine.Sleep(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
}

func (r *Run) askToCancel(status Status) error {
	if status.State == Running {
		return engine.RequestCancel(r.Run)
	}
	job, err := r.lockJob()
	defer job.Unlock()
	switch {
	case diag.Is(err, diag.RunBusy), err == nil && job == nil:
		return engine.RequestCancel(r.Run)
	case err != nil || r.Completed() || job.State == spool.Dead:
		return err
	case !settle(job, engine.Canceled(r.Info.RunID), event.Log{}):
		return diag.Storage.Errorf("job %s cannot be moved to canceled/", r.Info.RunID).Hintf("check permissions with: evalctl doctor")
	}
	return nil
}
