package artifacts

import (
	"fmt"
	"math"

	"evalctl/artifacts/figure"
	"evalctl/artifacts/internal/stats"
)

// Headline is the verdict in a few words. It says how much of a significant change is errors, if any is.
func (c *Comparison) Headline() string {
	if c.Verdict == Inconclusive || c.FromErrors == 0 {
		return string(c.Verdict)
	}
	return fmt.Sprintf("%s, %s from errors", c.Verdict, c.errorShare())
}

func (c *Comparison) judge(d stats.Difference, fromErrors float64) {
	c.Difference, c.PValue, c.Test = estimate(d.Interval), available(d.P), d.Test
	c.FromErrors = partOf(d.Value, fromErrors)
	c.Verdict = Inconclusive
	if d.P < stats.Alpha {
		c.Verdict = Improved
		if d.Value < 0 {
			c.Verdict = Regressed
		}
	}
	c.Sentence = c.sentence(d) + c.errorSentence()
}

// errorEffect is how far the change in errors moved the pass rate. An error stands for the result that
// the case has when it is judged: in the base, or else in the new run.
func errorEffect(before, after []*CaseResult) float64 {
	var effect float64
	for i, was := range before {
		is := after[i]
		wasErrored, isErrored := was.errored(), is.errored()
		var chance float64
		switch {
		case wasErrored < was.Trials:
			chance = float64(was.Passes) / float64(was.Trials-wasErrored)
		case isErrored < is.Trials:
			chance = float64(is.Passes) / float64(is.Trials-isErrored)
		}
		effect += chance * (float64(wasErrored)/float64(was.Trials) - float64(isErrored)/float64(is.Trials))
	}
	return effect / float64(len(before))
}

func (c *CaseResult) errored() int { return countTrials([]*CaseResult{c}).Error }

// partOf keeps part between zero and whole, and takes it for either if only rounding sets it apart.
func partOf(whole, part float64) float64 {
	const tolerance = 1e-9
	switch {
	case whole == 0 || part/whole < tolerance:
		return 0
	case part/whole > 1-tolerance:
		return whole
	default:
		return part
	}
}

// errorShare is for a comparison in which the pass rate moved.
func (c *Comparison) errorShare() string {
	change := "the rise"
	if *c.Difference.Value < 0 {
		change = "the drop"
	}
	switch c.FromErrors {
	case 0:
		return "none of " + change
	case *c.Difference.Value:
		return "all of " + change
	default:
		return figure.Percent(c.FromErrors / *c.Difference.Value) + " of " + change
	}
}

func (c *Comparison) errorSentence() string {
	was, is := c.Base.StatusCounts, c.New.StatusCounts
	if *c.Difference.Value == 0 || was.Error+is.Error == 0 {
		return ""
	}
	return fmt.Sprintf(" Errors account for %s: %d of %s errored, against %d of %d in the base.",
		c.errorShare(), is.Error, figure.Plural(is.Total(), "trial"), was.Error, was.Total())
}

func (c *Comparison) sentence(d stats.Difference) string {
	change := "is unchanged at " + figure.Percent(*c.New.PassRate.Value)
	if d.Value != 0 {
		verb := "rose"
		if d.Value < 0 {
			verb = "fell"
		}
		change = fmt.Sprintf("%s %s points, from %s to %s", verb, figure.Points(math.Abs(d.Value)),
			figure.Percent(*c.Base.PassRate.Value), figure.Percent(*c.New.PassRate.Value))
	}
	if c.PValue == nil {
		return fmt.Sprintf("Too little data to tell: the pass rate %s, over only one case or group.", change)
	}
	evidence := fmt.Sprintf("(95%% interval %s to %s points, %s)",
		figure.SignedPoints(d.Low), figure.SignedPoints(d.High), figure.PValue(d.P))
	switch {
	case c.Verdict == Regressed:
		return fmt.Sprintf("The new run is worse: the pass rate %s, which is more than noise %s.", change, evidence)
	case c.Verdict == Improved:
		return fmt.Sprintf("The new run is better: the pass rate %s, which is more than noise %s.", change, evidence)
	case d.Low <= -1 && d.High >= 1:
		return fmt.Sprintf("Too little data to tell: the pass rate %s, but the cases are too few, "+
			"or too much in one group, to rule out any change %s.", change, evidence)
	case d.Value == 0:
		return fmt.Sprintf("No clear difference: the pass rate %s %s.", change, evidence)
	}
	return fmt.Sprintf("No clear difference: the pass rate %s, which could be noise %s.", change, evidence)
}
