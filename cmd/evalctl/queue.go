package main

import (
	"context"
	"errors"
	"net/url"
	"os"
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
		return spoolQueue{c.store, r.dir}, c.refuse("goes with --fleet", "fleet-creds", "fleet-ca", "fleet-cert", "fleet-key")
	}
	if err := c.refuse("cannot be used with a fleet, where runs go by their ids", "run-dir"); err != nil {
		return nil, err
	}
	return fleet.Connect(ctx, r.fleet)
}

// suggest is [call.suggest] for a command that should use the same queue.
func (r *queueRef) suggest(c *call, rationale string, words ...string) {
	if u, err := url.Parse(r.fleet.URL); err == nil && r.fleet.URL != "" && r.fleet.URL != os.Getenv("EVALCTL_FLEET") {
		words = append(words, "--fleet", u.Scheme+"://"+u.Host) // never its password
		for _, f := range [][2]string{{"creds", r.fleet.CredsFile}, {"ca", r.fleet.CAFile}, {"cert", r.fleet.CertFile}, {"key", r.fleet.KeyFile}} {
			if slices.Contains(c.given, "fleet-"+f[0]) {
				words = append(words, "--fleet-"+f[0], f[1])
			}
		}
	}
	c.suggest(rationale, words...)
}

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
