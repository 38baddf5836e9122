package artifacts

import (
	"cmp"
	"fmt"
	"math"

	"evalctl/artifacts/diag"
	"evalctl/artifacts/figure"
	"evalctl/artifacts/internal/stats"
)

// Compare pairs the cases of two reports by id, and tests whether the pass rate moved by more than
// noise. It fails with [diag.CaseNotFound] if they have no case in common.
func Compare(base, next *Report) (*Comparison, error) {
	c := &Comparison{Regressed: []string{}, Fixed: []string{}, Unmatched: []string{}, Changed: []string{}}
	before, after := c.pair(base.Cases, next.Cases)
	if len(before) == 0 {
		return nil, diag.CaseNotFound.Errorf("runs %s and %s have no case in common", base.RunID, next.RunID).
			Hintf("cases are paired by id, so compare two runs of the same suite; list the runs with: evalctl jobs list")
	}
	c.PairedCount = len(before)
	c.Base = Side{base.RunID, base.Runner, passRate(before), countTrials(before)}
	c.New = Side{next.RunID, next.Runner, passRate(after), countTrials(after)}
	c.listChanges(before, after)
	c.judge(difference(before, after))
	c.measure(base, next)
	return c, nil
}

// pair lines up the cases that both runs have, in the base's order, and lists the others.
func (c *Comparison) pair(base, next []CaseResult) (before, after []*CaseResult) {
	unpaired := make(map[string]*CaseResult, len(next))
	for i := range next {
		unpaired[next[i].ID] = &next[i]
	}
	for i := range base {
		if match := unpaired[base[i].ID]; match != nil {
			before, after = append(before, &base[i]), append(after, match)
			delete(unpaired, match.ID)
		} else {
			c.Unmatched = append(c.Unmatched, base[i].ID)
		}
	}
	for i := range next {
		if unpaired[next[i].ID] != nil {
			c.Unmatched = append(c.Unmatched, next[i].ID)
		}
	}
	return before, after
}

// listChanges lists the pairs that moved, and those that are defined differently.
func (c *Comparison) listChanges(before, after []*CaseResult) {
	for i, was := range before {
		is := after[i]
		change := is.share() - was.share()
		if change < 0 {
			c.Regressed = append(c.Regressed, is.ID)
		} else if change > 0 {
			c.Fixed = append(c.Fixed, is.ID)
		}
		if is.Digest != was.Digest {
			c.Changed = append(c.Changed, is.ID)
		}
	}
}

// difference tests the pairs. A case that either run puts in a group is in it.
func difference(before, after []*CaseResult) stats.Difference {
	base, next := statsCases(before), statsCases(after)
	for i := range next {
		next[i].Group = cmp.Or(next[i].Group, base[i].Group)
	}
	return stats.Paired(base, next)
}

func (c *Comparison) judge(d stats.Difference) {
	c.Difference, c.PValue, c.Test = estimate(d.Interval), available(d.P), d.Test
	c.Verdict = Inconclusive
	if d.P < stats.Alpha {
		c.Verdict = Improved
		if d.Value < 0 {
			c.Verdict = Regressed
		}
	}
	c.Sentence = c.sentence(d)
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
	evidence := fmt.Sprintf("(95%% interval %s to %s points, %s)", figure.SignedPoints(d.Low), figure.SignedPoints(d.High), figure.PValue(d.P))
	switch {
	case c.Verdict == Regressed:
		return fmt.Sprintf("The new run is worse: the pass rate %s, which is more than noise %s.", change, evidence)
	case c.Verdict == Improved:
		return fmt.Sprintf("The new run is better: the pass rate %s, which is more than noise %s.", change, evidence)
	case d.Value == 0:
		return fmt.Sprintf("No clear difference: the pass rate %s %s.", change, evidence)
	}
	return fmt.Sprintf("No clear difference: the pass rate %s, which could be noise %s.", change, evidence)
}

// measure compares time and metrics over all trials of each run, since reports keep no metrics by case.
func (c *Comparison) measure(base, next *Report) {
	c.Duration = Shift{base.perTrial(float64(base.Stats.Duration.Total)), next.perTrial(float64(next.Stats.Duration.Total))}
	c.Metrics = map[string]Shift{}
	for name, sum := range base.Stats.Metrics {
		c.Metrics[name] = Shift{Base: base.perTrial(sum)}
	}
	for name, sum := range next.Stats.Metrics {
		c.Metrics[name] = Shift{Base: c.Metrics[name].Base, New: next.perTrial(sum)}
	}
}

func (r *Report) perTrial(sum float64) *float64 {
	if n := r.Run.StatusCounts.Total(); n > 0 {
		return new(sum / float64(n))
	}
	return nil
}
