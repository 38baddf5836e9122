// Package stats estimates pass rates and the differences between them. The unit is the case:
// callers average a case's trials first. Intervals are at 95% and tests are two-sided.
package stats

import (
	"math"

	// mathext has tables only; distuv would bring in linear algebra and its initialisers.
	"gonum.org/v1/gonum/mathext"
)

// Alpha is the level of the tests, and what the intervals leave out.
const Alpha = 0.05

// z is the normal quantile that leaves Alpha/2 above it.
const z = 1.959963984540054

// Sample is one number for each case.
type Sample struct {
	Values []float64
	// Groups is nil, or names each case's cluster. A case with no name is a cluster by itself.
	Groups []string
	// Single is set when every value comes from one trial (one on each side, for differences).
	Single bool
}

// Interval is an estimate with its bounds. A part that the data cannot give is NaN.
type Interval struct {
	Value, Low, High float64
	Method           string
}

// Unavailable is the method of an [Interval] without bounds.
const Unavailable = "unavailable"

func unbounded(value float64) Interval { return Interval{value, math.NaN(), math.NaN(), Unavailable} }

func (i Interval) clamp(low, high float64) Interval {
	i.Low, i.High = max(i.Low, low), min(i.High, high)
	return i
}

// Rate estimates the mean of shares between 0 and 1.
func Rate(s Sample) Interval {
	if len(s.Values) == 0 {
		return unbounded(math.NaN())
	}
	m := s.moments()
	switch {
	case m.clustered && m.clusters == 1:
		return unbounded(m.mean)
	case m.se == 0 || s.Single && !m.clustered:
		// Clusters that all agree still say no more than that many coin tosses would.
		low, high := wilson(m.mean, m.clusters)
		return Interval{m.mean, low, high, m.name("wilson")}
	}
	return m.tInterval().clamp(0, 1)
}

func wilson(p float64, count int) (low, high float64) {
	n := float64(count)
	center := (p + z*z/(2*n)) / (1 + z*z/n)
	half := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n)) / (1 + z*z/n)
	low, high = center-half, center+half
	// At 0 and 1 rounding leaves a bound on either side of p.
	switch p {
	case 0:
		low = 0
	case 1:
		high = 1
	}
	return low, high
}

// moments describes the mean of a sample.
type moments struct {
	mean, se  float64 // se is exactly 0 when the clusters do not vary
	clusters  int
	clustered bool // some cluster has several cases
}

// roundoff is above the error of summing a million shares and below any real spread of them.
const roundoff = 1e-11

// moments gives the cluster-robust standard error, with the G/(G−1) factor. When every case is its
// own cluster, that is the ordinary standard error.
func (s Sample) moments() moments {
	var sum float64
	for _, v := range s.Values {
		sum += v
	}
	n := float64(len(s.Values))
	m := moments{mean: sum / n}
	residuals := s.clusterResiduals(m.mean)
	m.clusters, m.clustered = len(residuals), len(residuals) < len(s.Values)
	var squares float64
	for _, r := range residuals {
		squares += r * r
	}
	if g := float64(m.clusters); g > 1 && math.Sqrt(squares)/n > roundoff {
		m.se = math.Sqrt(squares*g/(g-1)) / n
	}
	return m
}

func (s Sample) clusterResiduals(mean float64) []float64 {
	var residuals []float64
	place := map[string]int{}
	for i, v := range s.Values {
		if s.Groups != nil && s.Groups[i] != "" {
			if at, seen := place[s.Groups[i]]; seen {
				residuals[at] += v - mean
				continue
			}
			place[s.Groups[i]] = len(residuals)
		}
		residuals = append(residuals, v-mean)
	}
	return residuals
}

func (m moments) name(method string) string {
	if m.clustered {
		return "clustered " + method
	}
	return method
}

func (m moments) tInterval() Interval {
	df := float64(m.clusters - 1)
	x := mathext.InvRegIncBeta(0.5, df/2, 1-Alpha)
	half := m.se * math.Sqrt(df*x/(1-x))
	return Interval{m.mean, m.mean - half, m.mean + half, m.name("t")}
}

// tTest is the p-value of the mean against zero.
func (m moments) tTest() float64 {
	df, t := float64(m.clusters-1), m.mean/m.se
	return mathext.RegIncBeta(df/2, 0.5, df/(df+t*t))
}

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
