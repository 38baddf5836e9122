package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/render"
	"evalctl/jobs"
	"evalctl/jobs/fleet"
)

type enqueueOptions struct {
	shaping
	waitOptions
	at   jobs.Placement
	wait bool
}

func enqueueVerb() *verb {
	var o enqueueOptions
	return &verb{
		name: "enqueue", args: "SUITE", gated: true,
		summary: "snapshot a suite and queue it for a worker",
		about:   "Once it returns, the job survives a power cut and needs nothing of your checkout.",
		examples: []string{
			"evalctl enqueue demo --repeat 5 --at 23:00 --" + ackFlag,
			"evalctl enqueue demo --priority 10 --wait --cancel-on-exit --fail-on-fail --" + ackFlag,
		},
		flags: slices.Concat([]cli.Flag{
			cmdline.String(&o.at.Queue, "queue", "the queue's `NAME` (default: default)"),
			cmdline.Parsed(&o.at.Priority, "priority", "a higher `N` gets the next free slot first (default 0)", cmdline.Whole(-1_000_000, 1_000_000)),
			cmdline.Parsed(&o.at.NotBefore, "after", "start no sooner than `DURATION` from now", fromNow),
			cmdline.Parsed(&o.at.NotBefore, "at", "start no sooner than `TIME`: 23:00, 2030-01-31 23:00, or RFC 3339", clockTime),
			cmdline.Bool(&o.wait, "wait", "wait for the run, and answer as run does"),
		}, o.waitOptions.flags("wait-timeout"), o.shaping.flags(), o.ref.flags()),
		data: []any{statusData{}, runData{}},
		run:  o.run,
	}
}

func (o *enqueueOptions) run(c *call) error {
	var err error
	if !o.wait {
		err = c.refuse("needs --wait", append(gateNames(), "cancel-on-exit", "wait-timeout")...)
	}
	if slices.Contains(c.given, "at") {
		err = cmp.Or(err, c.refuse("cannot be used with --at", "after"))
	}
	req, suiteErr := o.request(c)
	if o.ref.fleet.URL != "" {
		err = cmp.Or(err, fleet.Check(req, o.at))
	}
	if err = cmp.Or(err, suiteErr); err != nil {
		return err
	}
	return o.ref.with(func(ctx context.Context, c *call, q queue) error {
		if err := checkAssembly(ctx, c, q, req.RunID); err != nil {
			return err
		}
		return o.enqueue(ctx, c, q, req)
	})(c)
}

// checkAssembly refuses an id on a fleet if another run has it here, where wait would put the run.
func checkAssembly(ctx context.Context, c *call, q queue, id string) error {
	if c.fleet == nil || id == "" || id == jobs.Latest {
		return nil
	}
	if local, err := c.store.Open(id); err == nil {
		status, err := q.Status(ctx, id)
		if err != nil && !diag.Is(err, diag.RunNotFound) {
			return err
		}
		if !status.Created.Equal(local.Info.Acknowledgment.Time) {
			return diag.RunConflict.Errorf("%s holds another run, so wait could not assemble the fleet's run %s there", local.Dir, id).
				Hintf("choose another --run-id or --state-dir")
		}
	}
	return nil
}

func (o *enqueueOptions) enqueue(ctx context.Context, c *call, q queue, req jobs.Request) error {
	signaled := ctx
	if o.wait {
		// From before the job exists, so that no signal can come too early to cancel it.
		signaled, _ = cmdline.Signals()
	}
	status, existing, err := q.Enqueue(ctx, req, o.at)
	if status.RunID != "" {
		c.answer.Data = newStatusData(status, existing)
	}
	if err != nil {
		c.suggestNext(status, err)
		return err
	}
	o.warnUnheeded(c, status, existing)
	if o.wait {
		return o.await(signaled, c, q, status.RunID, existing)
	}
	warnUnserved(ctx, c, q, status)
	c.suggestNext(status, nil)
	text := fmt.Sprintf("Queued run %s: %s of suite %s.", status.RunID, count(status.Progress.Total, "trial"), status.Suite)
	if existing {
		text = fmt.Sprintf("Run %s was there already, and is %s.", status.RunID, status.State)
	}
	return c.replyText(c.answer.Data, render.Clean(text)+"\n"+startLine(status))
}

// warnUnheeded tells of each part of the placement that the job did not get.
func (o *enqueueOptions) warnUnheeded(c *call, status jobs.Status, existing bool) {
	if !existing {
		if slices.Contains(c.given, "at") && o.at.NotBefore.Before(time.Now()) {
			c.warn(diag.NoEffect.Warnf("--at has no effect: %s has passed, so the job is due now", o.at.NotBefore.Format(time.DateTime)))
		}
		return
	}
	// The same --after gives a later time whenever it is repeated, so the delays are compared.
	delay := max(0, status.NotBefore.Sub(status.Created))
	differs := map[string]bool{
		"queue":    o.at.Queue != status.Queue,
		"priority": o.at.Priority != status.Priority,
		"at":       !o.at.NotBefore.Equal(status.NotBefore),
		"after":    (time.Until(o.at.NotBefore) - delay).Abs() > time.Minute,
	}
	for _, name := range c.given {
		if differs[name] {
			c.warn(diag.NoEffect.Warnf("--%s has no effect: run %s was there already, and keeps its place", name, status.RunID))
		}
	}
}

func fromNow(text string) (time.Time, error) {
	d, err := cmdline.Duration(text)
	return time.Now().Add(d), err
}

// clockTime reads a time in the local zone. A time of day is the next one.
func clockTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil && t.Year() < 2200 {
			return t, nil
		}
	}
	clock, err := time.Parse("15:04", text)
	if err != nil {
		return clock, errors.New("it must be a time such as 23:00, 2030-01-31 23:00 or 2030-01-31T23:00:00Z")
	}
	now := time.Now()
	t := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, time.Local)
	if t.Before(now) {
		t = t.AddDate(0, 0, 1)
	}
	return t, nil
}
