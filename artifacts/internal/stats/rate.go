package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// Rate estimates the mean of the cases' shares of passes, with the Clopper–Pearson interval for as
// many independent trials as the cases are worth.
func Rate(cases []Case) Interval {
	if len(cases) == 0 {
		return unbounded(math.NaN())
	}
	s := newSample(cases, func(i int) float64 { return cases[i].share() })
	p := s.mean()
	if s.clustered && len(s.units) == 1 {
		return unbounded(p)
	}
	method := "clopper-pearson"
	if s.clustered || repeated(cases) {
		method = s.name("adjusted " + method)
	}
	n, k := effectiveTrials(s), s.effectiveUnits()
	return Interval{p, leastRate(p, n, k), 1 - leastRate(1-p, n, k), method}
}

// leastRate is the lower bound of a rate p over k units that are worth n trials. Its two limits
// matter only if n is above k.
func leastRate(p, n, k float64) float64 {
	return min(
		leastShare(p*n, (1-p)*n),
		// The first failures show variation within units, which raises n. They must not make a run
		// look surer than one without any.
		leastShare(k, 0),
		// However alike the units are, all k may have missed a small share that never pass.
		p*math.Pow(Alpha, 1/k),
	)
}

func repeated(cases []Case) bool {
	return slices.ContainsFunc(cases, func(c Case) bool { return c.Trials > 1 })
}

// effectiveTrials is the number of units if each passes always or never. It grows as far as the
// variation lies within the units rather than between them. The total variation is taken with one
// more unit that always passes and one that never does, since a sample easily misses such units
// when they are rare.
func effectiveTrials(s sample) float64 {
	p, k := s.mean(), s.effectiveUnits()
	var variance float64 // of the mean
	for _, u := range s.units {
		residual := (u.sum - p*u.size) / s.size
		variance += residual * residual
	}
	within := max(0, k*p*(1-p)-k*k*variance)
	total := (k*p + 1) * (k*(1-p) + 1) / (k + 2)
	return k / (1 - within/total)
}

// leastShare is the lower Clopper–Pearson bound on the share of hits.
func leastShare(hits, misses float64) float64 {
	if hits == 0 {
		return 0
	}
	return mathext.InvRegIncBeta(hits, misses+1, Alpha/2)
}
