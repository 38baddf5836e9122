package spoolq

import (
	"context"

	"evalctl/artifacts"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/local"
	"evalctl/jobs/internal/queue"
	"evalctl/spool"
)

// Resume executes here what is left of the run, whatever stopped it. It takes over the run's job,
// if there is one.
func (r *Run) Resume(ctx context.Context, change engine.LimitChange, fg local.Foreground) (*artifacts.Report, error) {
	return r.executeHere(ctx, fg, func(*spool.Job) error { return local.Reset(r.dir, change) })
}

// Serve executes the run's job here, as a worker would. It fails with [queue.ErrChanged] if the job
// was canceled or set aside.
func (r *Run) Serve(ctx context.Context, fg local.Foreground) (*artifacts.Report, error) {
	return r.executeHere(ctx, fg, func(job *spool.Job) error {
		if !isLive(job) {
			return queue.ErrChanged
		}
		return nil
	})
}

// executeHere locks the run and executes it, if prepare agrees. The job that it is given may be nil.
func (r *Run) executeHere(
	ctx context.Context, fg local.Foreground, prepare func(*spool.Job) error,
) (*artifacts.Report, error) {
	owner, err := r.lock()
	if err != nil {
		return nil, err
	}
	defer owner.unlock()
	if r.dir.Completed() {
		return r.dir.Report()
	}
	// What this shell lacks is no reason to set aside a job that a worker could execute.
	if err := local.CheckRequirements(r.dir, fg); err != nil {
		return nil, err
	}
	if err := prepare(owner.job); err != nil {
		return nil, err
	}
	if owner.job == nil {
		return local.Execute(ctx, r.dir, fg)
	}
	if err := activate(owner.job); err != nil {
		return nil, err
	}
	report, err := local.Execute(ctx, r.dir, fg)
	owner.dir.Unlock()
	_ = moveJob(owner.job, err) // a job that stays active with no owner is recovered by a worker
	return report, err
}
