package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/envelope"
	"evalctl/jobs"
	"evalctl/jobs/fleet"
)

// suggest adds a next step: a command, which will use the same state directory as this one.
func (c *call) suggest(rationale string, words ...string) {
	if c.store.Dir != cmp.Or(os.Getenv("EVALCTL_STATE_DIR"), cmdline.DefaultStateDir) {
		words = append(words, "--state-dir", c.store.Dir)
	}
	c.answer.Commands = append(c.answer.Commands, envelope.Command{Command: joinWords(words), Rationale: rationale})
}

// suggestRun suggests a verb on a run in a directory.
func (c *call) suggestRun(run *jobs.Run, rationale, verb string, rest ...string) {
	c.suggestVerb(jobs.Status{RunID: run.Info.RunID, RunDir: run.Dir}, rationale, verb, rest...)
}

// suggestVerb suggests a verb on a run, which is named by its id where that finds it.
func (c *call) suggestVerb(run jobs.Status, rationale, verb string, rest ...string) {
	ref := []string{run.RunID}
	if run.RunDir != "" && absolute(run.RunDir) != absolute(filepath.Join(c.store.Dir, "runs", run.RunID)) {
		ref = []string{"--run-dir", run.RunDir}
	}
	c.suggest(rationale, slices.Concat([]string{"evalctl"}, strings.Fields(verb), ref, rest)...)
}

func (c *call) suggestShow(run *jobs.Run, report *artifacts.Report) {
	if len(report.Failures) > 0 && report.Failures[0].ID[0] != '-' {
		c.suggestRun(run, "why it did not pass", "show", report.Failures[0].ID)
	}
}

// suggestNext suggests what there is to do with a run in its state. Err is what this command
// fails with, if it does.
func (c *call) suggestNext(status jobs.Status, err error) {
	waiting := status.State == jobs.Running || status.State == jobs.Completed || status.Err() == nil && status.Queue != ""
	switch {
	case status.RunID == "" || diag.Is(err, diag.SuiteChanged, diag.RunCorrupt, diag.FormatNewer, diag.RunConflict):
	case status.State == jobs.Completed && c.fleet == nil:
		c.suggestVerb(status, "the results", "report")
	case !waiting:
		c.suggestContinuing(status, cmp.Or(err, status.Err()))
	case err == nil || c.verb.name != "wait":
		c.suggestVerb(status, "wait for the results", "wait", c.queueFlags()...)
	}
}

// suggestContinuing suggests how to go on with a run that stopped, if going on can help.
func (c *call) suggestContinuing(status jobs.Status, why error) {
	const rationale = "continue at the first unfinished trial"
	flags := []string{"--" + ackFlag}
	if e := diag.First(why); e != nil {
		flags = slices.Concat(e.ContinueWith, flags)
	}
	switch {
	case diag.Is(why, diag.SuiteChanged, diag.RunCorrupt, diag.FormatNewer):
	case c.fleet != nil || status.Queue != "":
		c.suggestVerb(status, rationale, "jobs retry", append(flags, c.queueFlags()...)...)
	case slices.Contains(c.given, "resume") && !diag.Is(why, diag.RunInterrupted, diag.JobCanceled, diag.RunStopped):
		// That very command has just failed.
	default:
		c.suggestVerb(status, rationale, "run --resume", flags...)
		c.suggestVerb(status, "the results so far", "report", "--partial")
	}
}

// warnNoWorker tells that nobody serves the queue in which a job waits, and how to start a worker.
func (c *call) warnNoWorker(status jobs.Status) {
	warning := diag.NoWorker.Warnf("no live worker serves queue %s; the job waits until evalctl-worker is started", status.Queue)
	if slices.Contains(c.answer.Warnings, warning) {
		return
	}
	c.warn(warning)
	words := []string{"evalctl-worker"}
	if !delayed(status) {
		words = append(words, "--drain") // which would not wait for a job that is not due
	}
	if status.Queue != cmp.Or(os.Getenv("EVALCTL_QUEUE"), "default") {
		words = append(words, "--queue", status.Queue)
	}
	c.suggest("execute what is queued", append(words, c.queueFlags()...)...)
}

// queueFlags lead another command to the queue that this one uses. They never hold a password.
func (c *call) queueFlags() (words []string) {
	var o fleet.Options
	if c.fleet != nil {
		o = *c.fleet
	}
	if o.URL != os.Getenv("EVALCTL_FLEET") {
		words = append(words, "--fleet", cmdline.StripUserinfo(o.URL))
	}
	for _, f := range [][2]string{{"fleet-creds", o.CredsFile}, {"fleet-ca", o.CAFile}, {"fleet-cert", o.CertFile}, {"fleet-key", o.KeyFile}} {
		if slices.Contains(c.given, f[0]) {
			words = append(words, "--"+f[0], f[1])
		}
	}
	return words
}
