package main

import (
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/page"
	"evalctl/cmd/internal/render"
	"evalctl/jobs"
)

type compareOptions struct {
	out              output
	failOnRegression bool
	maxRegressed     int // -1 is no gate
}

type compareData struct {
	artifacts.Comparison
	FailOnRegressionTriggered bool `json:"fail_on_regression_triggered"`
	MaxRegressedTriggered     bool `json:"max_regressed_triggered"`
}

func compareVerb() *verb {
	o := compareOptions{maxRegressed: -1}
	return &verb{
		name: "compare", args: "BASE NEW",
		summary: "tell whether one run is better than another, beyond noise",
		about:   "Cases are paired by id. BASE and NEW are run ids, latest, or paths of run directories.",
		examples: []string{
			"evalctl compare baseline latest --fail-on-regression",
			"evalctl compare ./main-run latest --format markdown",
		},
		formats: []string{"markdown", "html"},
		flags: []cli.Flag{
			cmdline.Bool(&o.failOnRegression, "fail-on-regression", "exit 6 if NEW is significantly worse"),
			cmdline.Parsed(&o.maxRegressed, "max-regressed", "exit 6 if more than `N` cases got worse, significant or not", cmdline.AtLeast(0)),
			o.out.flag(),
		},
		data: []any{compareData{}},
		run:  o.run,
	}
}

func (o *compareOptions) run(c *call) error {
	if err := o.out.settle(c); err != nil {
		return err
	}
	base, err := o.reportOf(c, c.arg(0))
	if err != nil {
		return err
	}
	next, err := o.reportOf(c, c.arg(1))
	if err != nil {
		return err
	}
	comparison, err := artifacts.Compare(base, next)
	if err != nil {
		return err
	}
	if ids := comparison.Unmatched; len(ids) > 0 {
		c.warn(diag.CasesUnmatched.Warnf("left out, since only one of the runs has them: %s", someOf(ids)))
	}
	if ids := comparison.Changed; len(ids) > 0 {
		c.warn(diag.CasesChanged.Warnf("defined differently in the two runs, so the runner may not be the cause of a change: %s", someOf(ids)))
	}
	data := o.judge(c, comparison)
	return o.out.reply(c, data, func(w io.Writer, style render.Style) error {
		switch c.format {
		case "markdown":
			return comparison.WriteMarkdown(w)
		case "html":
			return page.Comparison(w, comparison, base, next)
		}
		return style.Comparison(w, comparison)
	})
}

// judge applies the gates.
func (o *compareOptions) judge(c *call, comparison *artifacts.Comparison) compareData {
	data := compareData{
		Comparison:                *comparison,
		FailOnRegressionTriggered: o.failOnRegression && comparison.Verdict == artifacts.Regressed,
		MaxRegressedTriggered:     o.maxRegressed >= 0 && len(comparison.Regressed) > o.maxRegressed,
	}
	if data.FailOnRegressionTriggered {
		c.failGate("--fail-on-regression: the drop is more than noise")
	}
	if data.MaxRegressedTriggered {
		c.failGate("--max-regressed %d: %s regressed", o.maxRegressed, count(len(comparison.Regressed), "case"))
	} else if o.failOnRegression && comparison.PValue == nil && *comparison.New.PassRate.Value < *comparison.Base.PassRate.Value {
		// The comparison is still the answer, but a gate that could not judge must not pass.
		c.answer.Fail(diag.CaseNotFound.Errorf("--fail-on-regression cannot test the drop in the pass rate: the runs share only one case or group").
			Hintf("gate on the number of cases that got worse in its place, as with --max-regressed 0"))
	}
	return data
}

// reportOf reads the run that an id or a path names.
func (o *compareOptions) reportOf(c *call, ref string) (*artifacts.Report, error) {
	run, err := new(runRef).open(c, ref)
	if _, statErr := os.Stat(ref); diag.Is(err, diag.RunNotFound) && (statErr == nil || !artifacts.IsPlain(ref)) {
		run, err = jobs.Open(ref)
	}
	if err != nil {
		return nil, err
	}
	if err := o.out.keepOutOf(run); err != nil {
		return nil, err
	}
	report, err := wholeReport(run)
	if err != nil {
		return nil, err
	}
	if errored := report.Run.StatusCounts.Error; errored > 0 {
		c.warn(diag.PartialRun.Warnf("in run %s, %s errored, which counts as not passed", report.RunID, count(errored, "trial")))
	}
	return report, nil
}
