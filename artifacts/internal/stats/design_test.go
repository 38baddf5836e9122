package stats

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strconv"
)

// grouping is how a suite's cases are grouped.
type grouping string

const (
	ungrouped  grouping = "ungrouped"
	fives      grouping = "groups of 5"
	mixedSizes grouping = "groups of 1 to 10"
	oneLarge   grouping = "5/7 in one group"
)

func (g grouping) sizes(cases int) []int {
	var sizes []int
	for left := cases; left > 0; left -= sizes[len(sizes)-1] {
		size := 1
		switch {
		case g == fives:
			size = 5
		case g == mixedSizes:
			size = 1 + len(sizes)%10
		case g == oneLarge && left == cases:
			size = cases * 5 / 7
		}
		sizes = append(sizes, min(size, left))
	}
	return sizes
}

// difficulty is how a unit's chance of a pass is spread around the rate.
type difficulty string

const (
	alike     difficulty = "alike"
	spread    difficulty = "spread"
	someFixed difficulty = "some deterministic"
	allFixed  difficulty = "all deterministic"
)

// draw has the mean rate. It is written for the rarer outcome, and mirrored for the other.
func (d difficulty) draw(rng *rand.Rand, rate float64) float64 {
	if rate > 0.5 {
		return 1 - d.draw(rng, 1-rate)
	}
	var certain float64 // the share of units that always have the rarer outcome
	switch d {
	case alike:
		return rate
	case spread:
		return math.Pow(rng.Float64(), (1-rate)/rate)
	case someFixed:
		certain = rate / 2
	case allFixed:
		certain = rate
	}
	if rng.Float64() < certain {
		return 1
	}
	return (rate - certain) / (1 - certain)
}

// change is how the new agent differs from the base.
type change string

const (
	oneRun      change = "one run"
	sameAgent   change = "the same agent"
	equalAgent  change = "another agent of the same rate"
	losesAThird change = "loses a third"
	rareBreaks  change = "5% break outright"
)

// loss is the share of its passes that the new agent loses.
func (c change) loss() float64 {
	switch c {
	case losesAThird:
		return 1.0 / 3
	case rareBreaks:
		return 0.05
	default:
		return 0
	}
}

// repeats is the range of a run's trials for each case. A partial run has more of some cases.
type repeats struct{ least, most int }

func each(n int) repeats { return repeats{n, n} }

func (r repeats) String() string {
	if r.least == r.most {
		return strconv.Itoa(r.least)
	}
	return fmt.Sprintf("%d-%d", r.least, r.most)
}

func (r repeats) run(rng *rand.Rand, chance float64, c *Case) {
	c.Passes, c.Trials = 0, r.least
	if r.most > r.least {
		c.Trials += rng.IntN(r.most - r.least + 1)
	}
	if chance == 0 || chance == 1 {
		c.Passes = c.Trials * int(chance)
		return
	}
	for range c.Trials {
		if rng.Float64() < chance {
			c.Passes++
		}
	}
}

// design is one cell of the simulation. Every round draws a new suite, and a group shares its chance.
type design struct {
	cases      int
	base, next repeats
	grouping   grouping
	rate       float64
	difficulty difficulty
	change     change
}

func (d design) String() string {
	trials := d.base.String()
	if d.change != oneRun {
		trials += " against " + d.next.String()
	}
	return fmt.Sprintf("%d cases × %s, %s, rate %g%%, %s, %s",
		d.cases, trials, d.grouping, 100*d.rate, d.difficulty, d.change)
}

// simulator draws rounds of a design.
type simulator struct {
	design
	rng           *rand.Rand
	sizes         []int
	before, after []Case
}

// simulator is seeded by the design, so that no cell's figures depend on which others are run.
func (d design) simulator(seed uint64) *simulator {
	name := fnv.New64a()
	fmt.Fprint(name, d)
	s := &simulator{design: d, rng: rand.New(rand.NewPCG(seed, name.Sum64())), sizes: d.grouping.sizes(d.cases)}
	for i, size := range s.sizes {
		var c Case
		if size > 1 {
			c.Group = strconv.Itoa(i)
		}
		for range size {
			s.before, s.after = append(s.before, c), append(s.after, c)
		}
	}
	return s
}

// draw fills before and after.
func (s *simulator) draw() {
	i := 0
	for _, size := range s.sizes {
		chance := s.difficulty.draw(s.rng, s.rate)
		nextChance := s.changed(chance)
		for range size {
			s.base.run(s.rng, chance, &s.before[i])
			s.next.run(s.rng, nextChance, &s.after[i])
			i++
		}
	}
}

func (s *simulator) changed(chance float64) float64 {
	switch {
	case s.change == equalAgent:
		return s.difficulty.draw(s.rng, s.rate)
	case s.change == losesAThird:
		return chance * (1 - s.change.loss())
	case s.change == rareBreaks && s.rng.Float64() < s.change.loss():
		return 0
	}
	return chance
}

// grid lists every design that has at least two units.
func grid() []design {
	var designs []design
	for _, cases := range []int{5, 10, 20, 50, 150, 500} {
		for _, g := range []grouping{ungrouped, fives, mixedSizes, oneLarge} {
			if len(g.sizes(cases)) < 2 {
				continue
			}
			for _, rate := range []float64{0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99} {
				for _, d := range []difficulty{alike, spread, someFixed, allFixed} {
					designs = append(designs, runsOf(design{cases: cases, grouping: g, rate: rate, difficulty: d})...)
				}
			}
		}
	}
	return designs
}

// runsOf gives a suite every number of repeats and every change.
func runsOf(d design) []design {
	var designs []design
	partial := repeats{1, 5}
	for _, r := range []repeats{each(1), each(2), each(5), each(20), partial, {1, 20}} {
		d.base, d.change = r, oneRun
		designs = append(designs, d)
	}
	for _, pair := range [][2]repeats{
		{each(1), each(1)}, {each(2), each(2)}, {each(5), each(5)}, {each(20), each(20)},
		{each(1), each(5)}, {each(5), each(1)}, {each(1), each(20)}, {each(20), each(1)},
		{each(2), each(3)}, {each(10), each(3)}, {each(5), partial}, {partial, partial},
	} {
		for _, c := range []change{sameAgent, equalAgent, losesAThird, rareBreaks} {
			if c == equalAgent && d.difficulty == alike {
				continue // it is the same agent
			}
			d.base, d.next, d.change = pair[0], pair[1], c
			designs = append(designs, d)
		}
	}
	return designs
}
