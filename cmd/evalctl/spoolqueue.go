package main

import (
	"context"
	"errors"

	"evalctl/jobs"
)

// spoolQueue is the state directory's spool as a queue.
type spoolQueue struct {
	store jobs.Store
	// runDir, if set, is the run that every id means.
	runDir string
}

func (q spoolQueue) open(id string) (*jobs.Run, error) {
	if q.runDir != "" {
		return jobs.Open(q.runDir)
	}
	return q.store.Open(id)
}

func (q spoolQueue) Enqueue(_ context.Context, req jobs.Request, at jobs.Placement) (jobs.Status, bool, error) {
	out, err := q.store.Enqueue(req, at)
	if out.Run == nil {
		return jobs.Status{}, false, err
	}
	status, statusErr := out.Run.Status()
	return status, out.Existing, errors.Join(err, statusErr)
}

func (q spoolQueue) Status(_ context.Context, id string) (jobs.Status, error) {
	run, err := q.open(id)
	if err != nil {
		return jobs.Status{}, err
	}
	return run.Status()
}

func (q spoolQueue) List(context.Context) ([]jobs.Status, error) { return q.store.List() }

func (q spoolQueue) Workers(context.Context) ([]jobs.Worker, error) { return q.store.Workers() }

func (q spoolQueue) Wait(ctx context.Context, id string, _ jobs.Store, o jobs.WaitOptions) (out jobs.Outcome, err error) {
	if out.Run, err = q.open(id); err == nil {
		out.Report, err = out.Run.Wait(ctx, o)
	}
	return out, err
}

func (q spoolQueue) Cancel(ctx context.Context, id string) error {
	run, err := q.open(id)
	if err != nil {
		return err
	}
	return run.Cancel(ctx)
}

func (q spoolQueue) Retry(_ context.Context, id string, consent jobs.Consent, limits jobs.LimitChange) error {
	run, err := q.open(id)
	if err != nil {
		return err
	}
	return run.Retry(consent, limits)
}

func (q spoolQueue) Prune(_ context.Context, o jobs.PruneOptions) ([]jobs.Status, error) {
	return q.store.Prune(o)
}

func (spoolQueue) Close() {}
