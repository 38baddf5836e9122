package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/render"
	"evalctl/jobs"
)

// runData is the answer of every verb that sees a run to its end.
type runData struct {
	RunID      string             `json:"run_id"`
	RunDir     string             `json:"run_dir"`
	Existing   bool               `json:"existing"`
	State      jobs.State         `json:"state"`
	ReportHash string             `json:"report_hash"`
	Run        artifacts.Summary  `json:"run"`
	PassRate   artifacts.Estimate `json:"pass_rate"`
	gateData
}

// execute calls do with what executing in the foreground takes: signals, and a progress bar.
func (c *call) execute(workDir string, do func(context.Context, jobs.Foreground) error) error {
	cmdline.SpareProcs()
	ctx, _ := cmdline.Signals()
	bar := newProgress()
	defer bar.close()
	return do(ctx, jobs.Foreground{WorkDir: workDir, Progress: bar.update})
}

// runHere executes req in the foreground, and answers with the outcome.
func (c *call) runHere(req jobs.Request, workDir string, g gates) error {
	var out jobs.Outcome
	err := c.execute(workDir, func(ctx context.Context, fg jobs.Foreground) (err error) {
		out, err = c.store.Run(ctx, req, fg)
		return err
	})
	return c.replyOutcome(out, err, g)
}

// replyOutcome answers with a run's results, or with how to continue it.
func (c *call) replyOutcome(out jobs.Outcome, err error, g gates) error {
	if err != nil {
		if out.Run != nil {
			if status, statusErr := out.Run.Status(); statusErr == nil {
				c.answer.Data = newStatusData(status, out.Existing)
				status.Queue = "" // what was begun in the foreground goes on there
				c.suggestNext(status, err)
			}
		}
		return err
	}
	report := out.Report
	c.warn(report.Warnings...)
	data := runData{
		RunID: report.RunID, RunDir: absolute(out.Run.Dir), Existing: out.Existing, State: jobs.Completed,
		ReportHash: report.ReportHash, Run: report.Run, PassRate: report.Stats.PassRate, gateData: g.check(c, report),
	}
	c.suggestRun(out.Run, "the full results", "report")
	c.suggestShow(out.Run, report)
	// A resume or a replay that had nothing to do has said so in its warning.
	repeated := out.Existing && slices.Contains(c.given, "run-id") &&
		!slices.ContainsFunc(c.answer.Warnings, func(w diag.Warning) bool { return w.Code == diag.NothingToReplay })
	return c.reply(data, func(w io.Writer) error {
		if repeated {
			fmt.Fprintf(w, "Run %s was there already.\n", render.Clean(report.RunID))
		}
		return c.style(os.Stdout).Summary(w, report)
	})
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}
