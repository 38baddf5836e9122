package main

import (
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/page"
	"evalctl/cmd/internal/render"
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
		}, o.gates.flags(), o.page.flags("cases")),
		data: []any{reportData{}},
		run:  o.run,
	}
}

func (o *reportOptions) run(c *call) error {
	load := (*artifacts.Run).Report
	if o.partial {
		if err := c.refuse("cannot judge a --partial report", gateNames()...); err != nil {
			return err
		}
		load = (*artifacts.Run).PartialReport
	}
	run, err := o.ref.open(c, c.arg(0))
	if err != nil {
		return err
	}
	report, err := load(run.Run)
	if err != nil {
		return err
	}
	c.warn(report.Warnings...)
	if err := o.cut(c, report); err != nil {
		return err
	}
	if c.format == "" || c.format == "text" || c.json {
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

// cut keeps one page of the cases, and their failures. The figures still cover the whole run.
func (o *reportOptions) cut(c *call, report *artifacts.Report) (err error) {
	if o.page == (pager{}) {
		return nil
	}
	if !c.json || c.format != "" && c.format != "json" {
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
