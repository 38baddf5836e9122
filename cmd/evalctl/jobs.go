package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
)

// cancelPatience is ample for a worker to end a job's processes.
const cancelPatience = 15 * time.Second

func jobsVerb() *verb {
	return &verb{
		name:     "jobs",
		summary:  "list and manage runs and their jobs",
		examples: []string{"evalctl jobs list"},
		subs:     []*verb{jobsListVerb(), newStatusVerb("get", "evalctl jobs get latest"), jobsCancelVerb(), jobsRetryVerb(), jobsPruneVerb()},
	}
}

func jobsCancelVerb() *verb {
	var ref queueRef
	return &verb{
		name: "cancel", args: "[RUN]",
		summary:  "stop a queued or running run",
		about:    "Running trials are cut off, and finished ones are kept. A run that has ended stays as it is.",
		examples: []string{"evalctl jobs cancel latest"},
		flags:    ref.flagsWithRun(),
		data:     []any{jobs.Status{}},
		run: ref.change(func(ctx context.Context, c *call, q queue, run jobs.Status) error {
			if slices.Contains([]jobs.State{jobs.Completed, jobs.Canceled, jobs.Dead}, run.State) {
				c.warn(diag.NoEffect.Warnf("there is nothing to cancel: run %s is %s already", run.RunID, run.State))
			}
			return cancelRun(ctx, q, run.RunID)
		}),
	}
}

func cancelRun(ctx context.Context, q queue, id string) error {
	ctx, stop := context.WithTimeout(ctx, cancelPatience)
	defer stop()
	err := q.Cancel(ctx, id)
	if errors.Is(err, context.DeadlineExceeded) {
		return diag.WaitTimeout.Errorf("run %s is asked to stop, but has not yet", id).Hintf("the request stands; see whether its worker is frozen")
	}
	return err
}

func jobsRetryVerb() *verb {
	var ref queueRef
	var limits limitFlags
	return &verb{
		name: "retry", args: "[RUN]", gated: true,
		summary:  "queue a dead or canceled job again",
		about:    "It continues at its first unfinished trial. This also acknowledges a job that was moved from\nanother spool.",
		examples: []string{"evalctl jobs retry latest --budget cost_usd=50 --" + ackFlag},
		flags:    append(limits.flags(), ref.flagsWithRun()...),
		data:     []any{jobs.Status{}},
		run: ref.change(func(ctx context.Context, c *call, q queue, run jobs.Status) error {
			return q.Retry(ctx, run.RunID, c.consent(), limits.LimitChange)
		}),
	}
}

// change makes the action of a verb that does something to a run, and then tells where it stands.
func (r *queueRef) change(do func(ctx context.Context, c *call, q queue, run jobs.Status) error) func(*call) error {
	return r.withRun(func(ctx context.Context, c *call, q queue, before jobs.Status) error {
		if err := do(ctx, c, q, before); err != nil {
			return err
		}
		after, err := q.Status(ctx, before.RunID)
		if err != nil {
			return err
		}
		return replyStatus(ctx, c, q, after)
	})
}
