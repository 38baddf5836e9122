// Package fleet spreads runs over workers that share a NATS JetStream server.
package fleet

import (
	"context"
	"errors"
	"time"

	"evalctl/jobs"
)

// Options say how to reach a fleet's server.
type Options struct {
	URL, CredsFile, CAFile, CertFile, KeyFile string
	// Lease is how long a trial stays with a worker that has gone silent. 0 is the default.
	Lease time.Duration
}

// Fleet is a connection to a fleet.
type Fleet struct{}

// Connect reaches the fleet.
func Connect(context.Context, Options) (*Fleet, error) { return nil, errors.ErrUnsupported }

// Close ends the connection.
func (f *Fleet) Close() {}

// Enqueue stores and queues a run.
func (f *Fleet) Enqueue(context.Context, jobs.Request, jobs.Placement) (status jobs.Status, existing bool, err error) {
	return status, false, errors.ErrUnsupported
}

// Check refuses what a fleet cannot honour.
func Check(jobs.Request, jobs.Placement) error { return errors.ErrUnsupported }

// Status tells where a run stands.
func (f *Fleet) Status(context.Context, string) (jobs.Status, error) {
	return jobs.Status{}, errors.ErrUnsupported
}

// List lists the runs, newest first.
func (f *Fleet) List(context.Context) ([]jobs.Status, error) { return nil, errors.ErrUnsupported }

// Workers lists the live workers.
func (f *Fleet) Workers(context.Context) ([]jobs.Worker, error) { return nil, errors.ErrUnsupported }

// Wait waits for a run and assembles it.
func (f *Fleet) Wait(context.Context, string, jobs.Store, jobs.WaitOptions) (jobs.Outcome, error) {
	return jobs.Outcome{}, errors.ErrUnsupported
}

// Cancel stops a run.
func (f *Fleet) Cancel(context.Context, string) error { return errors.ErrUnsupported }

// Retry continues a run.
func (f *Fleet) Retry(context.Context, string, jobs.Consent, jobs.NewLimits) error {
	return errors.ErrUnsupported
}

// Prune removes old runs.
func (f *Fleet) Prune(context.Context, jobs.PruneOptions) ([]jobs.Status, error) {
	return nil, errors.ErrUnsupported
}

// Doctor examines the fleet.
func (f *Fleet) Doctor(context.Context) []jobs.Diagnosis { return nil }

// Work serves the fleet.
func Work(context.Context, Options, jobs.Store, jobs.WorkerOptions) error {
	return errors.ErrUnsupported
}
