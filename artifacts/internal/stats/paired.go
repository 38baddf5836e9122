package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Difference is the mean of paired differences, tested against zero. Its interval leaves out zero
// exactly when P is below [Alpha].
type Difference struct {
	Interval
	P    float64 // NaN when there is too little data
	Test string
}

// Paired tests differences between −1 and 1. There must be at least one.
func Paired(s Sample) Difference {
	m := s.moments()
	if math.Abs(m.mean) < roundoff {
		m.mean = 0
	}
	var d Difference
	switch {
	case s.Single && !m.clustered:
		d = mcNemar(s.Values)
	case m.clusters == 1:
		return Difference{unbounded(m.mean), math.NaN(), Unavailable}
	case m.se == 0:
		d = unanimous(m)
	default:
		d = Difference{m.tInterval(), m.tTest(), m.name("paired t")}
	}
	d.Interval = d.clamp(-1, 1)
	return d
}

// mcNemar is the exact test for single trials. The usual interval, the mean ± 1.96 standard errors,
// can leave out zero when this test does not, and has no width when no pair differs. So this one
// spans two: Bonett and Price's, which covers well, and the one that inverts the test.
func mcNemar(differences []float64) Difference {
	var up, down float64
	for _, d := range differences {
		up, down = up+max(d, 0), down+max(-d, 0)
	}
	n := float64(len(differences))

	center := (up - down) / (n + 2)
	half := z * math.Sqrt(((up+down+2)/(n+2)-center*center)/(n+2))
	exactLow := (up + down) / n * (2*leastShare(up, down) - 1)
	exactHigh := (up + down) / n * (1 - 2*leastShare(down, up))
	interval := Interval{(up - down) / n, min(center-half, exactLow), max(center+half, exactHigh), "bonett-price"}
	return Difference{interval, signTest(up, down), "exact McNemar"}
}

// unanimous is the sign test for clusters that all moved by the same amount. Their number bounds
// the share of clusters that would have done otherwise: moved as far back, or all the way on.
func unanimous(m moments) Difference {
	g, size := float64(m.clusters), math.Abs(m.mean)
	others := 1 - leastShare(g, 0)
	low, high, p := size*(1-2*others), size+others*(1-size), signTest(g, 0)
	switch {
	case m.mean == 0:
		low, p = -high, 1
	case m.mean < 0:
		low, high = -high, -low
	}
	return Difference{Interval{m.mean, low, high, m.name("sign")}, p, m.name("exact sign")}
}

// signTest is the chance that a fair coin splits at least as unevenly as a to b.
func signTest(a, b float64) float64 {
	if a == b {
		return 1
	}
	return min(1, 2*mathext.RegIncBeta(max(a, b), min(a, b)+1, 0.5))
}

// leastShare is the lower Clopper–Pearson bound on the share of hits.
func leastShare(hits, misses float64) float64 {
	if hits == 0 {
		return 0
	}
	return mathext.InvRegIncBeta(hits, misses+1, Alpha/2)
}
