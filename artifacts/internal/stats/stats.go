// Package stats estimates pass rates and the differences between them. What counts as independent
// is the unit: a group, or a case that is in none. Intervals are at 95% and tests are two-sided.
package stats

import "math"

// Alpha is the level of the tests, and what the intervals leave out.
const Alpha = 0.05

// Case is how one case did in one run. It has at least one trial.
type Case struct {
	Passes, Trials int
	Group          string // empty if it is in none
}

func (c Case) share() float64 { return float64(c.Passes) / float64(c.Trials) }

// Interval is an estimate with its bounds. A part that the data cannot give is NaN.
type Interval struct {
	Value, Low, High float64
	Method           string
}

// Unavailable is the method of an [Interval] without bounds.
const Unavailable = "unavailable"

func unbounded(value float64) Interval { return Interval{value, math.NaN(), math.NaN(), Unavailable} }

// PassAtK is the chance that k of a case's n trials, c of which passed, include a pass.
// It needs k ≤ n.
func PassAtK(n, c, k int) float64 { return 1 - PassHatK(n, n-c, k) }

// PassHatK is the chance that k of a case's n trials, c of which passed, all pass: C(c,k)/C(n,k).
// It needs k ≤ n.
func PassHatK(n, c, k int) float64 {
	if c < k {
		return 0
	}
	chance := 1.0
	for i := range k {
		chance *= float64(c-i) / float64(n-i)
	}
	return chance
}

// Percentile is the nearest-rank percentile of sorted values, which must not be empty.
func Percentile(sorted []int64, percent int) int64 {
	return sorted[(len(sorted)*percent+99)/100-1]
}
