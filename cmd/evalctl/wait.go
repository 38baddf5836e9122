package main

import (
	"cmp"
	"context"
	"errors"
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
		flags:    append(o.flags("timeout"), o.ref.flagsWithRun()...),
		data:     []any{runData{}, statusData{}},
		run: o.ref.withRun(func(_ context.Context, c *call, q queue, status jobs.Status) error {
			ctx, _ := cmdline.Signals()
			return o.await(ctx, c, q, status.RunID, false)
		}),
	}
}

func (o *waitOptions) flags(timeoutName string) []cli.Flag {
	return append(o.gates.flags(),
		cmdline.Func(timeoutName, "stop waiting after `DURATION`, with exit 4", func(text string) error {
			d, err := cmdline.Duration(text)
			o.timeout = &d
			return err
		}),
		cmdline.Bool(&o.cancelOnExit, "cancel-on-exit", "cancel the job if the wait is interrupted or times out"))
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
		NoWorker: func(status jobs.Status) { o.ref.warnNoWorker(c, status) },
	})
	bar.close()
	if out.Existing = existing; err == nil {
		c.answer.Commands = c.answer.Commands[:0] // a worker did come
		return c.replyOutcome(out, nil, o.gates)
	}
	if ctx.Err() != nil {
		err = o.giveUp(ctx, q, id)
	}
	if status, err := q.Status(context.WithoutCancel(ctx), id); err == nil {
		c.answer.Data = newStatusData(status, existing)
		o.ref.suggestNext(c, status)
	}
	return err
}

// giveUp ends a wait whose context has ended.
func (o *waitOptions) giveUp(ctx context.Context, q queue, id string) error {
	why := stoppedWaiting(id)
	timedOut := errors.Is(ctx.Err(), context.DeadlineExceeded)
	if timedOut {
		why = diag.WaitTimeout.Errorf("run %s did not end within %v", id, *o.timeout).Hintf("wait again, or for longer")
	}
	if !o.cancelOnExit {
		return why
	}
	if err := cancelRun(context.WithoutCancel(ctx), q, id); err != nil {
		return errors.Join(why, err)
	}
	if status, err := q.Status(context.WithoutCancel(ctx), id); err == nil && status.State != jobs.Canceled {
		return cmp.Or(status.Err(), why) // it ended before the request reached it
	}
	canceled := diag.JobCanceled.Errorf("run %s was canceled, as --cancel-on-exit asks", id).Hintf("continue it with: evalctl jobs retry %s", id)
	if timedOut {
		return errors.Join(why, canceled)
	}
	return canceled
}

func stoppedWaiting(id string) error {
	return diag.RunInFlight.Errorf("stopped waiting for run %s, which goes on", id).Hintf("wait again with: evalctl wait %s", id)
}
