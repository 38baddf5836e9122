package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"evalctl/cmd/internal/cmdline"
	"evalctl/jobs"
	"evalctl/jobs/fleet"
)

// queue is the spool or a fleet, as the verbs see it.
type queue interface {
	Enqueue(context.Context, jobs.Request, jobs.Placement) (status jobs.Status, existing bool, err error)
	Status(ctx context.Context, id string) (jobs.Status, error)
	List(context.Context) ([]jobs.Status, error)
	Workers(context.Context) ([]jobs.Worker, error)
	Wait(ctx context.Context, id string, into jobs.Store, o jobs.WaitOptions) (jobs.Outcome, error)
	Cancel(ctx context.Context, id string) error
	Retry(ctx context.Context, id string, consent jobs.Consent, limits jobs.LimitChange) error
	Prune(context.Context, jobs.PruneOptions) ([]jobs.Status, error)
	Close()
}

// queueRef is how a verb is told its queue, and perhaps a run in it.
type queueRef struct {
	runRef
	fleet fleet.Options
}

func (r *queueRef) flags() []cli.Flag { return cmdline.Fleet(&r.fleet) }

func (r *queueRef) flagsWithRun() []cli.Flag { return append([]cli.Flag{r.flag()}, r.flags()...) }

// with makes a verb's action of one that uses the queue.
func (r *queueRef) with(do func(context.Context, *call, queue) error) func(*call) error {
	return func(c *call) error {
		ctx := context.Background()
		q, err := r.connect(ctx, c)
		if err != nil {
			return err
		}
		defer q.Close()
		return do(ctx, c, q)
	}
}

// withRun is with for a verb whose argument is a run. The run is looked up first, so that
// "latest" cannot come to mean another on the way.
func (r *queueRef) withRun(do func(context.Context, *call, queue, jobs.Status) error) func(*call) error {
	return r.with(func(ctx context.Context, c *call, q queue) error {
		if err := r.check(c, c.arg(0)); err != nil {
			return err
		}
		status, err := q.Status(ctx, c.arg(0))
		if err != nil {
			return err
		}
		return do(ctx, c, q, status)
	})
}

func (r *queueRef) connect(ctx context.Context, c *call) (queue, error) {
	if r.fleet.URL == "" || r.dir != "" && !slices.Contains(c.given, "fleet") {
		return spoolQueue{c.store, r.dir}, cmdline.WithoutFleet(c.given)
	}
	if err := c.refuse("cannot be used with a fleet, where runs go by their ids", "run-dir"); err != nil {
		return nil, err
	}
	c.fleet = &r.fleet
	return fleet.Connect(ctx, r.fleet)
}
