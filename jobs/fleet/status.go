package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
)

// inParallel is how many requests or downloads overlap, to hide the way to the server.
const inParallel = 8

// Status tells where a run stands. The id may be [jobs.Latest], as in every method that takes one.
// A run is [jobs.Interrupted] if its producer died before all of its trials were queued; Enqueue,
// Retry and Wait each queue the rest.
func (f *Fleet) Status(ctx context.Context, id string) (status jobs.Status, err error) {
	r, err := f.find(ctx, id)
	if err == nil {
		status, err = f.status(ctx, r)
	}
	return status, f.explain(ctx, err)
}

// List tells where every run stands, newest first.
func (f *Fleet) List(ctx context.Context) ([]jobs.Status, error) {
	records, _, err := f.records(ctx)
	if err != nil {
		return nil, f.explain(ctx, err)
	}
	list := make([]jobs.Status, len(records))
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(inParallel)
	for i, r := range records {
		group.Go(func() (err error) {
			if list[i], err = f.status(asking, r); diag.Is(err, diag.RunNotFound) {
				return nil // pruned since it was listed
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, f.explain(ctx, err)
	}
	return list, nil
}

func (f *Fleet) status(ctx context.Context, r *record) (jobs.Status, error) {
	status, _, err := f.state(ctx, r)
	if err != nil || status.State != jobs.Queued {
		return status, err
	}
	running, err := f.ask(ctx, runningSubject(r.Instance))
	if err == nil && !running && status.Progress.Done > 0 {
		// It is only between two trials, if it has a worker.
		running, err = f.ask(ctx, servingSubject(r.Queue))
	}
	if running {
		status.State = jobs.Running
	}
	return status, err
}

// state is the status as far as it is stored, in which a running run is queued, and the time of
// the run's last change.
func (f *Fleet) state(ctx context.Context, r *record) (jobs.Status, time.Time, error) {
	status := jobs.Status{
		RunID: r.RunID, State: jobs.Queued, Progress: jobs.Progress{Total: r.Trials},
		Suite: r.Suite, User: r.User, Created: r.Created, Queue: r.Queue,
	}
	// A message goes only after its result has come or the record has changed, so the order of
	// these three looks matters.
	_, err := f.work.GetLastMsgForSubject(ctx, r.subject("*"))
	queued := err == nil
	if !queued && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return status, r.changed, err
	}
	var results jetstream.StreamState
	ledger, damage := f.ledger(ctx, r)
	if damage == nil {
		results = ledger.CachedInfo().State
	} else if remote(damage) {
		return status, r.changed, damage
	}
	now, err := f.reload(ctx, r)
	if err != nil {
		return status, r.changed, err
	}
	switch status.Progress.Done = int(results.Msgs); {
	case status.Progress.Done >= r.Trials:
		status.State = jobs.Completed
	case damage != nil:
		status.State, status.Reason = jobs.Dead, diag.First(damage)
	case now.canceled():
		status.State = jobs.Canceled
	case now.Stopped != nil:
		status.State, status.Reason = jobs.Dead, now.Stopped
	case !queued && now.Round == r.Round:
		status.State, status.Queue = jobs.Interrupted, ""
	}
	if results.LastTime.After(now.changed) {
		return status, results.LastTime, nil
	}
	return status, now.changed, nil
}
