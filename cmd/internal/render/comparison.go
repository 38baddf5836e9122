package render

import (
	"io"
	"maps"
	"slices"
	"strings"

	"evalctl/artifacts"
)

// Comparison writes the verdict, both runs' figures, and the cases that moved.
func (s Style) Comparison(w io.Writer, c *artifacts.Comparison) error {
	p := &page{Style: s}
	color := map[string]ink{artifacts.Regressed: red, artifacts.Improved: green}[c.Verdict]
	p.linef("%s against %s: %s", p.in(bold, Clean(c.New.RunID)), p.in(bold, Clean(c.Base.RunID)), p.in(color, c.Verdict))
	// The sentence is long, and its evidence comes last, in brackets.
	p.linef("%s\n", strings.Replace(c.Sentence, " (", "\n(", 1))
	p.table([]string{"run", "runner", "pass rate", "95% interval", "passed", "failed", "errored"},
		[][]string{sideRow("base ", c.Base), sideRow("new  ", c.New)})
	p.notef("Pass rates are over %s; errors count as not passed. Test: %s.", plural(c.Paired, "paired case"), c.Test)

	p.list("Regressed", red, c.Regressed)
	p.list("Fixed", green, c.Fixed)
	p.list("Definition changed", plain, c.Changed)
	p.list("In one run only", plain, c.Unmatched)

	rows := [][]string{shiftRow("time", c.Duration, elapsed[float64])}
	for _, metric := range slices.Sorted(maps.Keys(c.Metrics)) {
		rows = append(rows, shiftRow(name(metric), c.Metrics[metric], quantity))
	}
	p.headingf("Per trial")
	p.table([]string{"", "base", "new", "change"}, rows)
	return p.writeTo(w)
}

func sideRow(role string, s artifacts.Side) []string {
	return append([]string{role + name(s.RunID), shorten(Clean(s.Runner), maxName/2), rate(s.PassRate), interval(s.PassRate)},
		countCells(s.StatusCounts)...)
}
