package stats

import (
	"math"
	"slices"

	// mathext has tables only; distuv would bring in linear algebra and its initialisers.
	"gonum.org/v1/gonum/mathext"
)

// roundoff is above the error of summing a million shares and below any real spread of them.
const roundoff = 1e-11

// unit is a group, or a case that is in none: the sum of its cases' values, and their number.
type unit struct{ sum, size float64 }

// sample is one value for each case, summed by unit.
type sample struct {
	units     []unit
	sum, size float64 // of all units
	clustered bool    // some unit has several cases
}

func newSample(cases []Case, value func(i int) float64) sample {
	s := sample{units: make([]unit, 0, len(cases)), size: float64(len(cases))}
	position := map[string]int{}
	for i, c := range cases {
		at, seen := position[c.Group]
		if !seen {
			at = len(s.units)
			s.units = append(s.units, unit{})
		}
		if !seen && c.Group != "" {
			position[c.Group] = at
		}
		v := value(i)
		s.units[at].sum += v
		s.units[at].size++
		s.sum += v
	}
	s.clustered = len(s.units) < len(cases)
	return s
}

func (s sample) mean() float64 {
	if math.Abs(s.sum/s.size) < roundoff {
		return 0
	}
	return s.sum / s.size
}

// effectiveUnits is Kish's effective sample size: the number of units if they are of one size, and
// less if they are not.
func (s sample) effectiveUnits() float64 {
	var squares float64
	for _, u := range s.units {
		squares += u.size * u.size
	}
	return s.size * s.size / squares
}

// withExtremes adds two units of the typical size, with the values +1 and −1.
func (s sample) withExtremes() sample {
	size := s.size / s.effectiveUnits()
	s.units = slices.Concat(s.units, []unit{{size, size}, {-size, size}})
	s.size += 2 * size
	return s
}

func (s sample) name(method string) string {
	if s.clustered {
		return "clustered " + method
	}
	return method
}

// studentT is the distribution of a sample's mean.
type studentT struct {
	mean, df float64
	se       float64 // exactly 0 when the units do not vary
}

// studentT needs two units. It gives the bias-reduced cluster-robust standard error (CR2) with
// Satterthwaite's degrees of freedom, which allow for a large group that pulls the mean towards
// itself. For units of one size they are the ordinary standard error and n − 1.
func (s sample) studentT() studentT {
	t := studentT{mean: s.mean()}
	var variance, factors, factorSquares float64
	for _, u := range s.units {
		weight, residual := u.size/s.size, u.sum/u.size-t.mean
		factor := weight * weight / (1 - weight)
		variance += factor * residual * residual
		factors += factor
		factorSquares += factor * factor
	}
	t.df = 1 / (1/s.effectiveUnits() + factors*factors - factorSquares)
	if variance > roundoff*roundoff {
		t.se = math.Sqrt(variance)
	}
	return t
}

func (t studentT) bounds() (low, high float64) {
	x := mathext.InvRegIncBeta(0.5, t.df/2, 1-Alpha)
	half := t.se * math.Sqrt(t.df*x/(1-x))
	return t.mean - half, t.mean + half
}

// pValue tests the mean against zero.
func (t studentT) pValue() float64 {
	ratio := t.mean / t.se
	return mathext.RegIncBeta(t.df/2, 0.5, t.df/(t.df+ratio*ratio))
}
