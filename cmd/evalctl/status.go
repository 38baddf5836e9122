package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"evalctl/cmd/internal/render"
	"evalctl/jobs"
)

// statusData is the answer to a request for a run, when that run has not completed.
type statusData struct {
	jobs.Status
	Existing bool `json:"existing"`
}

func newStatusData(status jobs.Status, existing bool) statusData {
	status.RunDir = absolute(status.RunDir)
	return statusData{status, existing}
}

func statusVerb() *verb { return newStatusVerb("status", "evalctl status latest") }

func newStatusVerb(name, example string) *verb {
	var ref queueRef
	return &verb{
		name: name, args: "[RUN]",
		summary:  "tell where a run stands",
		about:    "A run is queued, running, interrupted, completed, canceled or dead.",
		examples: []string{example},
		flags:    ref.flagsWithRun(),
		data:     []any{jobs.Status{}},
		run:      ref.withRun(replyStatus),
	}
}

func replyStatus(ctx context.Context, c *call, q queue, status jobs.Status) error {
	warnUnserved(ctx, c, q, status)
	c.suggestNext(status, nil)
	status.RunDir = absolute(status.RunDir)
	return c.reply(status, func(w io.Writer) error {
		fmt.Fprintf(w, "Run %s of suite %s is %s: %d of %s done.\n", render.Clean(status.RunID), render.Clean(status.Suite),
			status.State, status.Progress.Done, count(status.Progress.Total, "trial"))
		fmt.Fprint(w, startLine(status))
		if reason := status.Reason; reason != nil {
			fmt.Fprintf(w, "Why: %s (%s)\n  hint: %s\n", render.Clean(reason.Message), reason.Code, render.Clean(reason.Hint))
		}
		return nil
	})
}

func warnUnserved(ctx context.Context, c *call, q queue, status jobs.Status) {
	if !status.Unserved(nil) {
		return
	}
	if workers, err := q.Workers(ctx); err == nil && status.Unserved(workers) {
		c.warnNoWorker(status)
	}
}

// delayed reports whether the run's job is queued, but not due yet.
func delayed(status jobs.Status) bool {
	return status.State == jobs.Queued && time.Now().Before(status.NotBefore)
}

// startLine tells when a delayed job is due. It is empty for any other.
func startLine(status jobs.Status) string {
	if !delayed(status) {
		return ""
	}
	return "It starts no sooner than " + status.NotBefore.Local().Format("2006-01-02 15:04:05 MST") + ".\n"
}
