package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts"
	"evalctl/cmd/internal/cmdline"
)

// gates turn a run's results into the exit status.
type gates struct {
	failOnFail  bool
	minPassRate float64
	// unjudged lists cases that were asked for and are not in the report. They fail any gate.
	unjudged []string
}

func gateNames() []string { return []string{"fail-on-fail", "min-pass-rate"} }

func (g *gates) flags() []cli.Flag {
	return []cli.Flag{
		cmdline.Bool(&g.failOnFail, "fail-on-fail", "exit 6 if any trial did not pass"),
		cmdline.Parsed(&g.minPassRate, "min-pass-rate", "exit 6 if the pass rate is below `RATE`, from 0 to 1", func(text string) (float64, error) {
			rate, err := strconv.ParseFloat(text, 64)
			if err != nil || !(rate >= 0 && rate <= 1) {
				return 0, errors.New("it must be a number from 0 to 1, such as 0.9")
			}
			return rate, nil
		}),
	}
}

// gateData says which gates failed.
type gateData struct {
	FailOnFailTriggered  bool `json:"fail_on_fail_triggered"`
	MinPassRateTriggered bool `json:"min_pass_rate_triggered"`
}

func (g *gates) check(c *call, report *artifacts.Report) gateData {
	if len(g.unjudged) > 0 && (g.failOnFail || g.minPassRate > 0) {
		c.failGate("there is no new verdict on %s", someOf(g.unjudged))
		return gateData{g.failOnFail, g.minPassRate > 0}
	}
	// A mean of fractions may fall a rounding error short of the rate that it equals.
	const slack = 1e-9
	rate := report.Stats.PassRate.Value
	d := gateData{
		FailOnFailTriggered:  g.failOnFail && !report.Run.OK,
		MinPassRateTriggered: g.minPassRate > 0 && (rate == nil || *rate < g.minPassRate-slack),
	}
	if d.FailOnFailTriggered {
		c.failGate("--fail-on-fail: not every trial passed")
	}
	if d.MinPassRateTriggered {
		c.failGate("--min-pass-rate: the pass rate is below %g", g.minPassRate)
	}
	return d
}

func (c *call) failGate(format string, args ...any) {
	c.failedGates = append(c.failedGates, fmt.Sprintf(format, args...))
}
