package stats

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

const rounds = 2000

// world draws suites whose cases differ in difficulty, and runs flaky agents on them.
type world struct {
	name                  string
	cases, repeats, group int
	// A case passes with a chance drawn evenly from this range; a group shares its draw.
	least, most float64
	// coverage is the least that a pass rate's interval must reach.
	coverage float64
}

func (w world) trials(rng *rand.Rand, chance float64) float64 {
	passes := 0
	for range w.repeats {
		if rng.Float64() < chance {
			passes++
		}
	}
	return float64(passes) / float64(w.repeats)
}

// draw runs an agent, an equal one, and one that loses the given part of its passes.
func (w world) draw(rng *rand.Rand, loss float64) (rate, equal, worse Sample) {
	rate.Single, equal.Single, worse.Single = w.repeats == 1, w.repeats == 1, w.repeats == 1
	var chance float64
	for i := range w.cases {
		if i%w.group == 0 {
			chance = w.least + (w.most-w.least)*rng.Float64()
		}
		base := w.trials(rng, chance)
		rate.Values = append(rate.Values, base)
		equal.Values = append(equal.Values, w.trials(rng, chance)-base)
		worse.Values = append(worse.Values, w.trials(rng, chance*(1-loss))-base)
		rate.Groups = append(rate.Groups, strconv.Itoa(i/w.group))
	}
	equal.Groups, worse.Groups = rate.Groups, rate.Groups
	return rate, equal, worse
}

func tally(count *float64, happened bool) {
	if happened {
		*count += 1.0 / rounds
	}
}

func (i Interval) covers(x float64) bool { return i.Low <= x && x <= i.High }

// Run with -v for the figures. At 2,000 rounds each has a standard error of about half a point.
func TestSimulation(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates thousands of runs")
	}
	const loss = 1.0 / 3
	for _, w := range []world{
		{"20 cases, 1 trial", 20, 1, 1, 0, 1, 0.935},
		{"164 cases, 1 trial", 164, 1, 1, 0, 1, 0.935},
		{"20 cases, 5 trials", 20, 5, 1, 0, 1, 0.935},
		{"100 cases, 5 trials", 100, 5, 1, 0, 1, 0.935},
		{"20 groups of 5, 1 trial", 100, 1, 5, 0, 1, 0.935},
		{"20 groups of 5, 3 trials", 100, 3, 5, 0, 1, 0.935},
		{"50 cases near 95%, 1 trial", 50, 1, 1, 0.9, 1, 0.935},
		// A t interval is too short when few trials fail.
		{"20 cases near 95%, 5 trials", 20, 5, 1, 0.9, 1, 0.85},
	} {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(1, 2))
			truth := (w.least + w.most) / 2
			var alarms, rateCovered, differenceCovered, power float64
			for range rounds {
				rate, equal, worse := w.draw(rng, loss)
				drop := Paired(worse)
				tally(&alarms, Paired(equal).P < Alpha)
				tally(&rateCovered, Rate(rate).covers(truth))
				tally(&differenceCovered, drop.covers(-loss*truth))
				tally(&power, drop.P < Alpha && drop.Value < 0)
			}
			t.Logf("equal agents told apart %.1f%%; coverage of the rate %.1f%%, of the difference %.1f%%; loss of a third found %.1f%%",
				100*alarms, 100*rateCovered, 100*differenceCovered, 100*power)
			if alarms > 0.065 || rateCovered < w.coverage || differenceCovered < 0.935 {
				t.Error("beyond what chance explains")
			}
		})
	}
}
