package fleet

import (
	"cmp"
	"context"
	"time"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/ticket"
)

// Cancel stops a queued or running run, and waits until the workers that answer have cut its
// trials off. Finished trials are kept. A run that is complete or dead stays so.
func (f *Fleet) Cancel(ctx context.Context, id string) error {
	return f.explain(ctx, f.cancel(ctx, id))
}

func (f *Fleet) cancel(ctx context.Context, id string) error {
	r, err := f.find(ctx, id)
	if err != nil {
		return err
	}
	status, _, err := f.state(ctx, r)
	if err != nil || status.State == jobs.Completed || status.State == jobs.Dead {
		return err
	}
	if _, err := f.stop(ctx, r, engine.Canceled(r.RunID)); err != nil {
		return err
	}
	for {
		running, err := f.ask(ctx, runningSubject(r.Instance))
		if err == nil && running {
			r, err = f.reload(ctx, r)
		}
		if err != nil || !running || !r.canceled() {
			return err
		}
		engine.Sleep(ctx, 50*time.Millisecond)
	}
}

// Retry queues the unfinished trials of a run again, under a new acknowledgment and with a clean
// count of crashes. A fleet has no limits to set anew.
func (f *Fleet) Retry(ctx context.Context, id string, consent jobs.Consent, limits jobs.LimitChange) error {
	if err := cmp.Or(consent.Check(), checkLimits(limits.MaxErrors != nil, len(limits.Budget) > 0)); err != nil {
		return err
	}
	for {
		if err := f.retry(ctx, id, consent); !conflict(err) {
			return f.explain(ctx, err)
		}
	}
}

func (f *Fleet) retry(ctx context.Context, id string, consent jobs.Consent) error {
	r, err := f.find(ctx, id)
	if err != nil {
		return err
	}
	switch status, err := f.status(ctx, r); {
	case err != nil:
		return err
	case status.State == jobs.Completed:
		return diag.RunConflict.Errorf("run %s is complete, and a verdict is never retried", r.RunID).
			Hintf("fetch it with evalctl wait, then make a new run of what did not pass with: evalctl replay --failed %s --acknowledge-unsandboxed-runner", r.RunID)
	case status.State == jobs.Running:
		return diag.RunBusy.Errorf("workers are executing run %s", r.RunID).Hintf("follow it with: evalctl wait %s --fleet %s", r.RunID, f.address)
	}
	next := *r
	next.Round, next.Stopped = r.Round+1, nil
	if next.Ticket, err = f.acknowledge(ctx, r, consent); err != nil {
		return err
	}
	if err := f.save(ctx, &next); err != nil {
		return err
	}
	if err := f.withdraw(ctx, r); err != nil {
		return err
	}
	return f.dispatch(ctx, &next)
}

// acknowledge returns a new ticket for r as the fleet has it now, if its snapshot is intact.
func (f *Fleet) acknowledge(ctx context.Context, r *record, consent jobs.Consent) ([]byte, error) {
	s, err := f.openShelf(ctx, r)
	if err != nil {
		return nil, err
	}
	dir, remove, err := scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	draft, run, err := s.copyHead(ctx, r, dir)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	if err := f.fetchSnapshot(ctx, run); err != nil {
		return nil, err
	}
	return f.issue(ctx, run, ticket.Acknowledge(string(consent)))
}
