package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
			}
			c.suggestResume(out.Run, err)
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
	return c.reply(data, func(w io.Writer) error {
		if out.Existing {
			fmt.Fprintf(w, "Run %s was there already.\n", render.Clean(report.RunID))
		}
		return c.style(os.Stdout).Summary(w, report)
	})
}

func (c *call) suggestResume(run *jobs.Run, err error) {
	if diag.Is(err, diag.RunInterrupted, diag.RunStopped, diag.Storage, diag.JobCanceled, diag.EnvMissing) && !run.Completed() {
		c.suggestRun(run, "continue at the first unfinished trial", "run --resume", "--"+ackFlag)
		c.suggestRun(run, "the results so far", "report", "--partial")
	}
}

func (c *call) suggestShow(run *jobs.Run, report *artifacts.Report) {
	if len(report.Failures) > 0 && report.Failures[0].ID[0] != '-' {
		c.suggestRun(run, "why it did not pass", "show", report.Failures[0].ID)
	}
}

// suggestRun suggests a verb on a run, which is named by its id where that finds it.
func (c *call) suggestRun(run *jobs.Run, rationale, verb string, rest ...string) {
	ref := []string{run.Info.RunID}
	if absolute(run.Dir) != absolute(filepath.Join(c.store.Dir, "runs", run.Info.RunID)) {
		ref = []string{"--run-dir", run.Dir}
	}
	c.suggest(rationale, slices.Concat([]string{"evalctl"}, strings.Fields(verb), ref, rest)...)
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}
