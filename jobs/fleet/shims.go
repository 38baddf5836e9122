package fleet

import (
	"context"

	"evalctl/jobs"
	"evalctl/jobs/internal/queue"
)

// The methods in this file are short for those of [Fleet.Queue]. Each id may be [jobs.Latest].

// withoutStore is for the methods that assemble nothing.
func (f *Fleet) withoutStore() *jobs.Queue { return f.Queue(jobs.Store{}) }

// Enqueue is [jobs.Queue.Enqueue], and tells where the run stands.
func (f *Fleet) Enqueue(
	ctx context.Context, req jobs.Request, at jobs.Placement,
) (status jobs.Status, existing bool, err error) {
	job, existing, enqueueErr := f.withoutStore().Enqueue(ctx, req, at)
	if job == nil {
		return jobs.Status{}, false, enqueueErr
	}
	status, err = job.Status(ctx)
	if enqueueErr != nil {
		return status, existing, enqueueErr
	}
	return status, existing, err
}

// Status is [jobs.Job.Status].
func (f *Fleet) Status(ctx context.Context, id string) (jobs.Status, error) {
	job, err := f.withoutStore().Open(ctx, id)
	if err != nil {
		return jobs.Status{}, err
	}
	return job.Status(ctx)
}

// Wait is [jobs.Job.Wait], and assembles the run in into.
func (f *Fleet) Wait(ctx context.Context, id string, into jobs.Store, o jobs.WaitOptions) (jobs.Outcome, error) {
	job, err := f.Queue(into).Open(ctx, id)
	if err != nil {
		return jobs.Outcome{}, err
	}
	return job.Wait(ctx, o)
}

// Cancel is [jobs.Job.Cancel].
func (f *Fleet) Cancel(ctx context.Context, id string) error {
	job, err := f.withoutStore().Open(ctx, id)
	if err != nil {
		return err
	}
	return job.Cancel(ctx)
}

// Retry is [jobs.Job.Retry].
func (f *Fleet) Retry(ctx context.Context, id string, consent jobs.Consent, limits jobs.LimitChange) error {
	job, err := f.withoutStore().Open(ctx, id)
	if err != nil {
		return err
	}
	return job.Retry(ctx, consent, limits)
}

// List is [jobs.Queue.List].
func (f *Fleet) List(ctx context.Context) ([]jobs.Status, error) { return f.withoutStore().List(ctx) }

// Prune is [jobs.Queue.Prune]. Run directories that were assembled stay.
func (f *Fleet) Prune(ctx context.Context, o jobs.PruneOptions) ([]jobs.Status, error) {
	return f.withoutStore().Prune(ctx, o)
}

// Doctor is [jobs.Queue.Doctor] for the components fleet, workers and dead-jobs.
func (f *Fleet) Doctor(ctx context.Context) []jobs.Diagnosis {
	diagnoses, _ := f.withoutStore().Doctor(ctx, jobs.DoctorOptions{}) // it fails only for an unknown component
	return diagnoses
}

// Check refuses, by the name of its flag, each option that a fleet cannot honour.
//
// Deprecated: enqueueing checks the same.
func Check(req jobs.Request, at jobs.Placement) error {
	schedule, err := queue.NewSchedule(at)
	if err != nil {
		return err
	}
	schedule.NotBefore = at.NotBefore
	return checkOptions(req.Parameters, schedule)
}
