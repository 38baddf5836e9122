package stats

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func times(n int, value float64) []float64 { return slices.Repeat([]float64{value}, n) }

func pairs(n, fixed, regressed int) Sample {
	return Sample{Values: slices.Concat(times(fixed, 1), times(regressed, -1), times(n-fixed-regressed, 0)), Single: true}
}

// The values are from Newcombe (1998).
func TestWilson(t *testing.T) {
	for _, tc := range []struct {
		passes, n int
		low, high float64
	}{{81, 263, 0.2553, 0.3662}, {0, 20, 0, 0.1611}, {1, 29, 0.0061, 0.1718}} {
		got := Rate(pairs(tc.n, tc.passes, 0))
		near(t, "low", got.Low, tc.low, 5e-5)
		near(t, "high", got.High, tc.high, 5e-5)
	}
	if got := Rate(pairs(20, 20, 0)); got.High != 1 || got.Method != "wilson" {
		t.Errorf("20 of 20: %+v", got)
	}
}

func TestPassK(t *testing.T) {
	near(t, "pass@2", PassAtK(10, 3, 2), 0.533333, 1e-6)
	near(t, "pass@5", PassAtK(10, 3, 5), 0.916667, 1e-6)
	near(t, "pass^2", PassHatK(10, 3, 2), 0.066667, 1e-6)
	near(t, "pass@1", PassAtK(200, 1, 1), 0.005, 1e-12)
	near(t, "pass@1000 of 10,000", PassAtK(10_000, 1, 1000), 0.1, 1e-9)
	near(t, "pass^4 of 3 passes", PassHatK(10, 3, 4), 0, 0)
}

func TestClusteredError(t *testing.T) {
	var s Sample
	for i := range 20 {
		s.Values, s.Groups = append(s.Values, float64(i)), append(s.Groups, fmt.Sprint(i%4))
	}
	near(t, "clustered", s.moments().se, 0.645497, 1e-6)
	s.Groups = make([]string, 20)
	near(t, "unclustered", s.moments().se, 1.322876, 1e-6)
}

func TestRateMethods(t *testing.T) {
	for name, tc := range map[string]struct {
		sample    Sample
		method    string
		low, high float64
	}{
		"repeats":             {Sample{Values: []float64{.4, .5, .6, .4, .6}}, "t", 0.5 - 2.776445*0.0447214, 0.5 + 2.776445*0.0447214},
		"clamped":             {Sample{Values: []float64{0, 1}}, "t", 0, 1},
		"no spread":           {Sample{Values: times(20, 0)}, "wilson", 0, 0.1611},
		"spread of rounding":  {Sample{Values: times(10, 0.1)}, "wilson", 0.0179, 0.4042},
		"groups that agree":   {Sample{Values: []float64{1, 0, 1, 0}, Groups: []string{"a", "a", "b", "b"}, Single: true}, "clustered wilson", 0.0945, 0.9055},
		"groups of one":       {Sample{Values: []float64{1, 0}, Groups: []string{"a", ""}, Single: true}, "wilson", 0.0945, 0.9055},
		"one group and loner": {Sample{Values: times(3, 1), Groups: []string{"a", "a", ""}}, "clustered wilson", 0.3424, 1},
	} {
		got := Rate(tc.sample)
		if got.Method != tc.method {
			t.Errorf("%s: method %q, want %q", name, got.Method, tc.method)
		}
		near(t, name+": low", got.Low, tc.low, 1e-4)
		near(t, name+": high", got.High, tc.high, 1e-4)
	}
}

func TestTooLittleData(t *testing.T) {
	if got := Rate(Sample{}); !math.IsNaN(got.Value) || !math.IsNaN(got.Low) {
		t.Errorf("no cases: %+v", got)
	}
	oneGroup := Sample{Values: []float64{1, 0}, Groups: []string{"a", "a"}, Single: true}
	if got := Rate(oneGroup); got.Value != 0.5 || !math.IsNaN(got.Low) || !math.IsNaN(got.High) {
		t.Errorf("rate of one group: %+v", got)
	}
	if got := Paired(oneGroup); got.Value != 0.5 || !math.IsNaN(got.P) || !math.IsNaN(got.Low) {
		t.Errorf("difference in one group: %+v", got)
	}
}

func TestMcNemar(t *testing.T) {
	near(t, "p of 5 against 12", Paired(pairs(50, 5, 12)).P, 0.143463, 1e-6)
	s := pairs(100, 16, 6)
	near(t, "difference", Paired(s).Value, 0.10, 1e-12)
	near(t, "standard error", s.moments().se, 0.046057, 1e-6)
	near(t, "p", Paired(s).P, 0.052479, 1e-6)
}

func TestPairedRepeats(t *testing.T) {
	// t = 2√3 with 2 degrees of freedom, where p = 1 − t/√(2+t²).
	near(t, "paired t", Paired(Sample{Values: []float64{.1, .2, .3}}).P, 1-math.Sqrt(12.0/14), 1e-9)
	near(t, "sign test", Paired(Sample{Values: times(6, -0.2)}).P, 0.03125, 1e-12)
	near(t, "no change", Paired(Sample{Values: times(6, 0)}).P, 1, 0)
}

func TestIntervalAgreesWithTest(t *testing.T) {
	check := func(s Sample) {
		d := Paired(s)
		ordered := -1 <= d.Low && d.Low <= d.Value && d.Value <= d.High && d.High <= 1 && d.Low < d.High
		if excludesZero := d.Low > 0 || d.High < 0; !ordered || excludesZero != (d.P < Alpha) {
			t.Fatalf("%v gives %+v", s.Values, d)
		}
	}
	for _, n := range []int{1, 2, 3, 5, 6, 7, 10, 17, 40, 164, 1000} {
		for fixed := range min(n, 40) + 1 {
			for regressed := range min(n-fixed, 40) + 1 {
				s := pairs(n, fixed, regressed)
				check(s)
				s.Single = false
				if n > 1 {
					check(s)
				}
			}
		}
		check(Sample{Values: times(n+1, 0.2)})
	}
}

func TestPercentile(t *testing.T) {
	sorted := []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	got := []int64{Percentile(sorted, 50), Percentile(sorted, 90), Percentile(sorted, 99), Percentile(sorted[:1], 50)}
	if want := []int64{5, 9, 10, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
