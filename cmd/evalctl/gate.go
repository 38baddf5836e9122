package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/jobs"
)

func gateNames() []string { return []string{"fail-on-fail", "min-pass-rate"} }

func gateFlags(g *jobs.Gates) []cli.Flag {
	return []cli.Flag{
		cmdline.Bool(&g.FailOnFail, "fail-on-fail", "exit 6 if any trial did not pass"),
		cmdline.Parsed(&g.MinPassRate, "min-pass-rate", "exit 6 if the pass rate is below `RATE`, from 0 to 1", parseRate),
	}
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil || !(rate >= 0 && rate <= 1) {
		return 0, errors.New("it must be a number from 0 to 1, such as 0.9")
	}
	return rate, nil
}

// checkGates has each gate that fails turn into the exit status, and says why.
func (c *call) checkGates(g jobs.Gates, report *artifacts.Report) jobs.GateResult {
	result := g.Check(report)
	if len(g.Unjudged) > 0 && result != (jobs.GateResult{}) {
		c.failGate("there is no new verdict on %s", someOf(g.Unjudged))
		return result
	}
	isUncertain := func(w diag.Warning) bool { return w.Code == diag.VerdictUncertain }
	if slices.ContainsFunc(report.Warnings, isUncertain) && result != (jobs.GateResult{}) {
		c.failGate("some rescored verdicts are uncertain (%s)", diag.VerdictUncertain)
		return result
	}
	if result.FailOnFailTriggered {
		c.failGate("--fail-on-fail: not every trial passed")
	}
	if result.MinPassRateTriggered {
		c.failGate("--min-pass-rate: the pass rate is below %g", g.MinPassRate)
	}
	return result
}

func (c *call) failGate(format string, args ...any) {
	c.failedGates = append(c.failedGates, fmt.Sprintf(format, args...))
}
