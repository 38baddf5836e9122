package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// times is n cases that each pass as often.
func times(n, passes, trials int) []Case {
	return slices.Repeat([]Case{{Passes: passes, Trials: trials}}, n)
}

// group is n cases of one trial, of which the first ones pass.
func group(name string, passes, n int) []Case {
	cases := slices.Concat(times(passes, 1, 1), times(n-passes, 0, 1))
	for i := range cases {
		cases[i].Group = name
	}
	return cases
}

// pairs is n cases that pass all of their trials or none.
func pairs(n, fixed, regressed, trials int) (base, next []Case) {
	base = slices.Concat(times(fixed, 0, trials), times(n-fixed, trials, trials))
	next = slices.Concat(times(n-regressed, trials, trials), times(regressed, 0, trials))
	return base, next
}

func TestRate(t *testing.T) {
	for name, tc := range map[string]struct {
		cases     []Case
		method    string
		low, high float64
	}{
		"19 of 20": {group("", 19, 20), "clopper-pearson", 0.751267, 0.998735},
		"0 of 20":  {group("", 0, 20), "clopper-pearson", 0, 1 - math.Pow(0.025, 1.0/20)},
		"1 of 1":   {group("", 1, 1), "clopper-pearson", 0.025, 1},
		"repeats": {slices.Concat(times(16, 5, 5), times(3, 4, 5), times(1, 3, 5)),
			"adjusted clopper-pearson", 0.813200, 0.995593},
		"repeats that all pass": {times(20, 20, 20), "adjusted clopper-pearson", math.Pow(0.025, 1.0/20), 1},
		"units that are all alike": {times(100, 10, 20), "adjusted clopper-pearson",
			0.5 * math.Pow(0.05, 0.01), 1 - 0.5*math.Pow(0.05, 0.01)},
		"groups": {slices.Concat(group("a", 9, 10), group("b", 2, 5), group("c", 3, 3), group("d", 0, 2)),
			"clustered adjusted clopper-pearson", 0.189770, 0.981849},
		"groups of one": {slices.Concat(group("a", 1, 1), group("", 18, 19)), "clopper-pearson", 0.751267, 0.998735},
	} {
		got := Rate(tc.cases)
		if got.Method != tc.method {
			t.Errorf("%s: method %q, want %q", name, got.Method, tc.method)
		}
		near(t, name+": low", got.Low, tc.low, 1e-6)
		near(t, name+": high", got.High, tc.high, 1e-6)
	}
}

// Trials fail one by one, scattered or case by case, until all have.
func TestOneMoreFailureHardlyRaisesTheLowerBound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, tc := range []struct {
		cases, trials, group int
		mostRise             float64
	}{{20, 20, 1, 0.0005}, {100, 5, 1, 0.0005}, {5, 20, 1, 0.005}, {30, 3, 4, 0.005}} {
		for _, sameCase := range []float64{0, 0.7, 1} {
			cases := times(tc.cases, tc.trials, tc.trials)
			for i := range cases {
				cases[i].Group = strconv.Itoa(i / tc.group)
			}
			flawless := Rate(cases).Low
			low, i := flawless, 0
			for range tc.cases * tc.trials {
				if rng.Float64() >= sameCase {
					i = rng.IntN(tc.cases)
				}
				i = failOne(cases, i)
				next := Rate(cases).Low
				if !(next <= flawless && next < low+tc.mostRise) {
					t.Fatalf("the lower bound rose from %v to %v at %v", low, next, cases)
				}
				low = next
			}
		}
	}
}

// failOne takes a pass from the first case at or after i that has one, and returns its index.
func failOne(cases []Case, i int) int {
	for cases[i].Passes == 0 {
		i = (i + 1) % len(cases)
	}
	cases[i].Passes--
	return i
}

func TestTooLittleData(t *testing.T) {
	if got := Rate(nil); !math.IsNaN(got.Value) || !math.IsNaN(got.Low) {
		t.Errorf("no cases: %+v", got)
	}
	if got := Rate(group("a", 1, 2)); got.Value != 0.5 || !math.IsNaN(got.Low) || !math.IsNaN(got.High) {
		t.Errorf("rate of one group: %+v", got)
	}
	if got := Paired(group("a", 0, 2), group("a", 1, 2)); got.Value != 0.5 || !math.IsNaN(got.P) || !math.IsNaN(got.Low) {
		t.Errorf("difference in one group: %+v", got)
	}
}

func TestPValues(t *testing.T) {
	near(t, "5 against 12", Paired(pairs(50, 5, 12, 1)).P, 0.143463, 1e-6)
	near(t, "16 against 6", Paired(pairs(100, 16, 6, 1)).P, 0.052479, 1e-6)
	// t = 2√3 with 2 degrees of freedom, where p = 1 − t/√(2+t²).
	rising := []Case{{Passes: 1, Trials: 10}, {Passes: 2, Trials: 10}, {Passes: 3, Trials: 10}}
	near(t, "paired t", Paired(times(3, 0, 10), rising).P, 1-math.Sqrt(12.0/14), 1e-9)
	near(t, "sign test", Paired(times(6, 5, 5), times(6, 4, 5)).P, 0.03125, 1e-12)
	near(t, "no change", Paired(times(6, 4, 5), times(6, 4, 5)).P, 1, 0)
}

func TestUnequalRepeats(t *testing.T) {
	base, next := times(20, 1, 1), slices.Concat(times(6, 4, 5), times(14, 5, 5))
	got := Paired(base, next)
	near(t, "p", got.P, 0.287, 5e-4)
	near(t, "p, the other way round", Paired(next, base).P, got.P, 1e-12)
	if got.Test != "paired t for unequal repeats" {
		t.Errorf("the test is called %q", got.Test)
	}
	if drop := Paired(base, slices.Concat(times(10, 2, 5), times(10, 4, 5))); !(drop.P < Alpha) {
		t.Errorf("a drop of 40 points gives %+v", drop)
	}
}

func TestStandardErrorOfGroups(t *testing.T) {
	of := func(cases []Case) studentT {
		return newSample(cases, func(i int) float64 { return cases[i].share() }).studentT()
	}
	// The means 1, 0.5 and 0 have the standard deviation 0.5.
	equal := of(slices.Concat(group("a", 4, 4), group("b", 2, 4), group("c", 0, 4)))
	near(t, "equal groups: se", equal.se, 0.5/math.Sqrt(3), 1e-12)
	near(t, "equal groups: df", equal.df, 2, 1e-12)
	// The weights 1/2, 1/4 and 1/4 give the factors 1/2, 1/12 and 1/12, and each residual is 1/2.
	unequal := of(slices.Concat(group("a", 2, 2), group("", 0, 2)))
	near(t, "unequal groups: se", unequal.se, math.Sqrt(1.0/6), 1e-12)
	near(t, "unequal groups: df", unequal.df, 9.0/5, 1e-12)
}

func TestIntervalAgreesWithTest(t *testing.T) {
	check := func(base, next []Case) {
		d := Paired(base, next)
		ordered := -1 <= d.Low && d.Low <= d.Value && d.Value <= d.High && d.High <= 1 && d.Low < d.High
		if excludesZero := d.Low > 0 || d.High < 0; !ordered || excludesZero != (d.P < Alpha) {
			t.Fatalf("%v to %v gives %+v", base, next, d)
		}
	}
	check(pairs(1, 0, 1, 1))
	for _, n := range []int{2, 3, 5, 6, 7, 10, 17, 40, 164} {
		for fixed := range min(n, 20) + 1 {
			for regressed := range min(n-fixed, 20) + 1 {
				check(pairs(n, fixed, regressed, 1))
				check(pairs(n, fixed, regressed, 2))
			}
		}
		check(times(n, 0, 5), times(n, 1, 5))
	}
	for i, d := range grid() {
		if i%7 == 0 && d.cases <= 50 && d.change != oneRun {
			s := d.simulator(1)
			s.draw()
			check(s.before, s.after)
		}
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
func TestPercentile(t *testing.T) {
	sorted := []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	got := []int64{Percentile(sorted, 50), Percentile(sorted, 90), Percentile(sorted, 99), Percentile(sorted[:1], 50)}
	if want := []int64{5, 9, 10, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
