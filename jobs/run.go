package jobs

import (
	"cmp"
	"context"

	"evalctl/artifacts"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/queue"
	"evalctl/jobs/internal/spoolq"
)

// Run is a run directory, together with its job if it has one.
type Run struct{ *artifacts.Run }

// Open opens the run in dir, which may be a copy outside any state directory.
func Open(dir string) (*Run, error) {
	run, err := artifacts.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Run{run}, nil
}

// Status is [Job.Status].
func (r *Run) Status() (Status, error) { return r.Job().Status(context.Background()) }

// Wait is [Job.Wait].
func (r *Run) Wait(ctx context.Context, o WaitOptions) (*artifacts.Report, error) {
	out, err := r.Job().Wait(ctx, o)
	return out.Report, err
}

// Cancel is [Job.Cancel].
func (r *Run) Cancel(ctx context.Context) error { return r.Job().Cancel(ctx) }

// Retry is [Job.Retry].
func (r *Run) Retry(consent Consent, limits LimitChange) error {
	return r.Job().Retry(context.Background(), consent, limits)
}

// Log hands each line of the run's log to emit. With follow it goes on until the run has ended,
// in whatever way.
func (r *Run) Log(ctx context.Context, follow bool, emit func(line []byte) error) error {
	log := event.Tail{Path: r.EventsPath()}
	if !follow {
		err := log.Read(emit)
		return cmp.Or(r.CheckPresent(), err) // a log that is gone reads as an empty one
	}
	return queue.Follow(ctx, spoolq.NewRun(r.Run), func() error { return log.Read(emit) })
}
