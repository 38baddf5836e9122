package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/render"
	"evalctl/jobs"
)

// statusData is the answer about a run that may not have ended.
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
		data:     []any{statusData{}},
		run:      ref.withRun(ref.replyStatus),
	}
}

func (r *queueRef) replyStatus(ctx context.Context, c *call, q queue, status jobs.Status) error {
	r.warnUnserved(ctx, c, q, status)
	r.suggestNext(c, status)
	return c.reply(newStatusData(status, false), func(w io.Writer) error {
		fmt.Fprintf(w, "Run %s of suite %s is %s: %d of %s done.\n", render.Clean(status.RunID), render.Clean(status.Suite),
			status.State, status.Progress.Done, count(status.Progress.Total, "trial"))
		if status.State == jobs.Queued && time.Now().Before(status.NotBefore) {
			fmt.Fprintf(w, "It starts no sooner than %s.\n", status.NotBefore.Local().Format("2006-01-02 15:04:05 MST"))
		}
		if reason := status.Reason; reason != nil {
			fmt.Fprintf(w, "Why: %s (%s)\n  hint: %s\n", render.Clean(reason.Message), reason.Code, render.Clean(reason.Hint))
		}
		return nil
	})
}

func (r *queueRef) warnUnserved(ctx context.Context, c *call, q queue, status jobs.Status) {
	if !status.Unserved(nil) {
		return
	}
	if workers, err := q.Workers(ctx); err == nil && status.Unserved(workers) {
		r.warnNoWorker(c, status)
	}
}

func (r *queueRef) warnNoWorker(c *call, status jobs.Status) {
	c.warn(diag.NoWorker.Warnf("no live worker serves queue %s; the job waits until evalctl-worker is started", status.Queue))
	words := []string{"evalctl-worker", "--drain"}
	if status.Queue != "default" {
		words = append(words, "--queue", status.Queue)
	}
	r.suggest(c, "execute what is queued", words...)
}

// suggestNext suggests what there is to do with a run in its state.
func (r *queueRef) suggestNext(c *call, status jobs.Status) {
	id := status.RunID
	switch {
	case id == "" || r.dir != "":
	case status.State == jobs.Completed && r.fleet.URL == "":
		c.suggest("the results", "evalctl", "report", id)
	case status.Err() == nil:
		r.suggest(c, "wait for the results", "evalctl", "wait", id)
	case status.Queue == "":
		c.suggest("continue at the first unfinished trial", "evalctl", "run", "--resume", id, "--"+ackFlag)
	default:
		r.suggest(c, "continue at the first unfinished trial", "evalctl", "jobs", "retry", id, "--"+ackFlag)
	}
}
