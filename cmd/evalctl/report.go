package main

import (
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/page"
	"evalctl/cmd/internal/render"
	"evalctl/jobs"
)

type reportOptions struct {
	ref     runRef
	out     output
	gates   gates
	page    pager
	partial bool
}

type reportData struct {
	artifacts.Report
	gateData
}

func reportVerb() *verb {
	var o reportOptions
	return &verb{
		name: "report", args: "[RUN]",
		summary: "verify a run and print its results",
		about:   "It executes nothing, and a copy of the run's directory reports the same anywhere.",
		examples: []string{
			"evalctl report latest",
			"evalctl report latest --format html --output report.html",
			"evalctl report --run-dir ./downloaded-run --format junit --min-pass-rate 0.9",
		},
		formats: []string{"markdown", "junit", "html", "csv"},
		flags: slices.Concat([]cli.Flag{
			o.out.flag(), cmdline.Bool(&o.partial, "partial", "report the finished trials of a run that is not complete"), o.ref.flag(),
		}, o.gates.flags(), o.page.flags("cases, and only their failures")),
		data: []any{reportData{}},
		run:  o.run,
	}
}

func (o *reportOptions) run(c *call) error {
	if err := o.out.settle(c); err != nil {
		return err
	}
	load := wholeReport
	if o.partial {
		if err := c.refuse("cannot judge a --partial report", gateNames()...); err != nil {
			return err
		}
		load = (*jobs.Run).PartialReport
	}
	run, err := o.ref.open(c, c.arg(0))
	if err != nil {
		return err
	}
	if err := o.out.keepOutOf(run); err != nil {
		return err
	}
	report, err := load(run)
	if err != nil {
		return err
	}
	c.warn(report.Warnings...)
	if err := o.cut(c, report); err != nil {
		return err
	}
	if c.format == "" || c.format == "text" || c.format == "json" || c.json {
		c.suggestShow(run, report)
	}
	return o.out.reply(c, reportData{*report, o.gates.check(c, report)}, func(w io.Writer, style render.Style) error {
		switch c.format {
		case "markdown":
			return report.WriteMarkdown(w)
		case "junit":
			return render.JUnit(w, run.Run, report)
		case "csv":
			return render.CSV(w, run.Run, report)
		case "html":
			return page.Report(w, run.Run, report)
		}
		return style.Report(w, report)
	})
}

// wholeReport is the report of a complete run. Of any other it says where the run stands.
func wholeReport(run *jobs.Run) (*artifacts.Report, error) {
	report, err := run.Report()
	if diag.Is(err, diag.RunInFlight) {
		err = unfinished(run, "there is no report yet")
	}
	return report, err
}

// unfinished says what an incomplete run lacks, where it stands, and what would complete it.
func unfinished(run *jobs.Run, lack string) error {
	status, err := run.Status()
	if err != nil {
		return err
	}
	next := "continue it with: evalctl run --resume"
	switch {
	case status.State == jobs.Dead:
		next = "see why with: evalctl status"
	case status.Err() == nil || usesFleet():
		next = "wait for it with: evalctl wait"
	}
	return diag.RunInFlight.Errorf("%s: run %s is %s, with %d of %s finished", lack, status.RunID, status.State, status.Progress.Done, count(status.Progress.Total, "trial")).
		Hintf("%s %s; or see its finished trials with: evalctl report %[2]s --partial", next, status.RunID)
}

func usesFleet() bool { return os.Getenv("EVALCTL_FLEET") != "" }

// cut keeps one page of the cases, and their failures. The figures still cover the whole run.
func (o *reportOptions) cut(c *call, report *artifacts.Report) (err error) {
	if !o.page.asked() {
		return nil
	}
	if c.format != "json" {
		return c.refuse("applies to JSON only", "limit", "cursor")
	}
	report.Cases, err = paginate(c, o.page, report.Cases, func(r artifacts.CaseResult) string { return r.ID })
	listed := map[string]bool{}
	for _, r := range report.Cases {
		listed[r.ID] = true
	}
	report.Failures = slices.DeleteFunc(report.Failures, func(f artifacts.Failure) bool { return !listed[f.ID] })
	return err
}
