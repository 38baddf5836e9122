package fleet

import (
	"context"
	"time"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/engine"
)

const (
	// outagePatience lets a wait outlast a restart of the server.
	outagePatience = time.Minute
	longestPoll    = 500 * time.Millisecond
	rollCallPeriod = 2 * time.Second
)

// Wait waits for a run to complete, assembles it as an ordinary run of into, and returns that with
// its verified report. For a run that will not complete it assembles the finished trials and
// returns [jobs.Status.Err]; when ctx ends, ctx's error. It can be repeated, here or elsewhere.
func (f *Fleet) Wait(ctx context.Context, id string, into jobs.Store, o jobs.WaitOptions) (jobs.Outcome, error) {
	r, err := f.find(ctx, id)
	if err != nil {
		return jobs.Outcome{}, f.explain(ctx, err)
	}
	w := &waiter{Fleet: f, WaitOptions: o, record: r, into: into}
	start := time.Now()
	for failingSince := (time.Time{}); ; {
		out, err := w.poll(ctx)
		switch {
		case err == nil && out.Report == nil, diag.Is(err, diag.RunBusy):
			failingSince = time.Time{}
		case remote(err) && failingSince.IsZero():
			failingSince = time.Now()
		case !remote(err) || time.Since(failingSince) > outagePatience:
			return out, f.explain(ctx, err)
		}
		// A short run is seen to end at once, and a long one costs next to nothing.
		if !engine.Sleep(ctx, min(longestPoll, 5*time.Millisecond+time.Since(start)/20)) {
			return jobs.Outcome{}, ctx.Err()
		}
	}
}

type waiter struct {
	*Fleet
	jobs.WaitOptions
	record     *record
	into       jobs.Store
	shelf      *shelf
	seen       cursor
	results    []*result
	rollCall   time.Time // when the next is due
	reconnects uint64
}

// poll returns nothing while the run goes on.
func (w *waiter) poll(ctx context.Context) (jobs.Outcome, error) {
	status, err := w.look(ctx)
	switch {
	case err != nil:
		return jobs.Outcome{}, err
	case status.State == jobs.Queued:
		return jobs.Outcome{}, w.checkServed(ctx, status)
	case status.State == jobs.Interrupted:
		return jobs.Outcome{}, w.dispatch(ctx, w.record)
	}
	out, err := w.assemble(ctx, status.State == jobs.Completed)
	if status.Err() != nil && out.Report == nil && !remote(err) {
		// Why the run stopped matters more than a part of it that cannot be had.
		return out, status.Err()
	}
	return out, err
}

// look brings the waiter up to date.
func (w *waiter) look(ctx context.Context) (status jobs.Status, err error) {
	r, err := w.reload(ctx, w.record)
	if err != nil {
		return status, err
	}
	w.record = r
	if w.shelf == nil {
		s, err := w.openShelf(ctx, r)
		if err != nil {
			return status, err
		}
		w.shelf = s
	}
	if status, _, err = w.state(ctx, r); err != nil {
		return status, err
	}
	return status, w.seen.advance(ctx, w.shelf, func(res *result) {
		w.results = append(w.results, res)
		if w.Progress != nil {
			w.Progress(jobs.Progress{Total: r.Trials, Done: len(w.results), Counts: w.seen.counts})
		}
	})
}

func (w *waiter) checkServed(ctx context.Context, status jobs.Status) error {
	if n := w.conn.Stats().Reconnects; n != w.reconnects {
		// The workers may take longer to come back than we did.
		w.reconnects, w.rollCall = n, time.Now().Add(reconnectPatience)
	}
	if w.NoWorker == nil || time.Now().Before(w.rollCall) {
		return nil
	}
	w.rollCall = time.Now().Add(rollCallPeriod)
	served, err := w.ask(ctx, servingSubject(status.Queue))
	if err == nil && !served {
		// A server that stalled for a moment is as silent as no worker.
		served, err = w.ask(ctx, servingSubject(status.Queue))
	}
	if err == nil && !served {
		w.NoWorker(status)
		w.NoWorker = nil
	}
	return err
}
