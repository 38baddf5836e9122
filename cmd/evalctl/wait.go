package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/jobs"
)

type waitOptions struct {
	ref          queueRef
	gates        gates
	timeout      *time.Duration
	cancelOnExit bool
}

func waitVerb() *verb {
	var o waitOptions
	return &verb{
		name: "wait", args: "[RUN]",
		summary: "wait for a run to end, and answer as run does",
		about: "A canceled or dead job ends the wait with its own code. With a fleet, the run's directory is\n" +
			"assembled in the state directory.",
		examples: []string{"evalctl wait latest --timeout 2h --fail-on-fail"},
		flags:    slices.Concat(o.flags("timeout"), []cli.Flag{cmdline.Func("wait-timeout", "the same as --timeout `DURATION`", o.setTimeout)}, o.ref.flagsWithRun()),
		data:     []any{runData{}, statusData{}},
		run: o.ref.withRun(func(_ context.Context, c *call, q queue, status jobs.Status) error {
			ctx, _ := cmdline.Signals()
			return o.await(ctx, c, q, status.RunID, false)
		}),
	}
}

func (o *waitOptions) flags(timeoutName string) []cli.Flag {
	return append(o.gates.flags(),
		cmdline.Func(timeoutName, "stop waiting after `DURATION`, with exit 4", o.setTimeout),
		cmdline.Bool(&o.cancelOnExit, "cancel-on-exit", "cancel the job if the wait is interrupted or times out"))
}

func (o *waitOptions) setTimeout(text string) error {
	d, err := cmdline.Duration(text)
	o.timeout = &d
	return err
}

// await waits for a run until ctx ends, and answers with the outcome.
func (o *waitOptions) await(ctx context.Context, c *call, q queue, id string, existing bool) error {
	if o.timeout != nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, *o.timeout)
		defer cancel()
	}
	bar := newProgress()
	out, err := q.Wait(ctx, id, c.store, jobs.WaitOptions{
		Progress: bar.update,
		NoWorker: c.warnNoWorker,
	})
	bar.close()
	if err != nil && ctx.Err() != nil {
		out, err = o.giveUp(ctx, c, q, id)
	}
	if out.Existing = existing; err == nil {
		c.answer.Commands = c.answer.Commands[:0] // a worker did come
		return c.replyOutcome(out, nil, o.gates)
	}
	if status, statusErr := q.Status(context.WithoutCancel(ctx), id); statusErr == nil {
		if status.Err() != nil {
			c.answer.Commands = c.answer.Commands[:0] // a worker would not take it now
		}
		c.answer.Data = newStatusData(status, existing)
		c.suggestNext(status, err)
	}
	return err
}

// giveUp ends a wait whose context has ended. A run that completes before it can be canceled
// still has its outcome.
func (o *waitOptions) giveUp(ctx context.Context, c *call, q queue, id string) (none jobs.Outcome, err error) {
	why := stoppedWaiting(id)
	timedOut := errors.Is(ctx.Err(), context.DeadlineExceeded)
	if timedOut {
		why = diag.WaitTimeout.Errorf("run %s did not end within %v", id, *o.timeout).Hintf("wait again, or for longer")
	}
	if !o.cancelOnExit {
		return none, why
	}
	ctx = context.WithoutCancel(ctx)
	if err := cancelRun(ctx, q, id); err != nil {
		return none, errors.Join(why.Hintf("--cancel-on-exit failed, so the run may go on; stop it with: evalctl jobs cancel %s", id), err)
	}
	switch status, err := q.Status(ctx, id); {
	case err == nil && status.State == jobs.Completed:
		return q.Wait(ctx, id, c.store, jobs.WaitOptions{})
	case err == nil && status.State == jobs.Dead:
		return none, status.Err()
	}
	canceled := diag.JobCanceled.Errorf("run %s was canceled, as --cancel-on-exit asks", id).Hintf("its finished trials are kept")
	if timedOut {
		return none, errors.Join(why.Hintf("allow a run like this more time"), canceled)
	}
	return none, canceled
}

func stoppedWaiting(id string) *diag.Error {
	return diag.RunInFlight.Errorf("stopped waiting for run %s, which goes on", id).Hintf("wait again with: evalctl wait %s", id)
}
