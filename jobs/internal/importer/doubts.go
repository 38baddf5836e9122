package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"evalctl/artifacts/diag"
)

// maxTallied is how many names a tally keeps, since they may come from the data.
const maxTallied = 20

// doubts collects what may not be what the user meant.
type doubts struct {
	rows    int
	pasted  tally // placeholders that put a list or an object into text
	lists   tally // keys whose whole text is a list
	dropped tally // keys that lost a check to a blank
	regexes tally // placeholders that put pattern characters into a regular expression
	globs   tally // the same for a glob
	echoed  tally // expectations that the case's own task meets
	// blanks has the placeholders of hidden files whose blanks matter only if other rows fill them.
	blanks map[string]*tally
}

func (d *doubts) unescaped(pattern string) *tally {
	if pattern == globFilter {
		return &d.globs
	}
	return &d.regexes
}

func (d *doubts) addBlank(p *placeholder) {
	if d.blanks == nil {
		d.blanks = map[string]*tally{}
	}
	if d.blanks[p.whole] == nil {
		d.blanks[p.whole] = &tally{}
	}
	d.blanks[p.whole].add(p.whole)
}

// endRow counts the row on line for each doubt that it gave rise to. Several rows may share a line.
func (d *doubts) endRow(line int) {
	d.rows++
	for _, t := range []*tally{&d.pasted, &d.lists, &d.dropped, &d.regexes, &d.globs, &d.echoed} {
		t.endRow(line)
	}
	for _, t := range d.blanks {
		t.endRow(line)
	}
}

// A tally counts the rows in which something happened, and keeps the names that it happened to.
type tally struct {
	names     []string
	rows      int
	firstLine int
	inThisRow bool
}

func (t *tally) add(name string) {
	if len(t.names) < maxTallied && !slices.Contains(t.names, name) {
		t.names = append(t.names, name)
	}
	t.inThisRow = true
}

func (t *tally) endRow(line int) {
	if t.inThisRow {
		t.rows++
		t.firstLine, t.inThisRow = cmp.Or(t.firstLine, line), false
	}
}

// where starts a warning.
func (t *tally) where(file string) string {
	if t.rows == 1 {
		return fmt.Sprintf("%s:%d: in 1 row", file, t.firstLine)
	}
	return fmt.Sprintf("%s:%d: in %d rows, of which this is the first", file, t.firstLine, t.rows)
}

func (c *conversion) warnings() []diag.Warning {
	var all []diag.Warning
	if c.template != nil {
		all = c.template.source.Warnings("template", "save it as UTF-8")
	}
	if c.text != nil {
		all = append(all, c.text.Warnings(c.Name, "import it with --encoding NAME")...)
	}
	return append(all, c.doubts.warnings(c.Name)...)
}

func (d *doubts) warnings(file string) []diag.Warning {
	var all []diag.Warning
	if t := d.pasted; t.rows > 0 {
		all = append(all, diag.TemplateAmbiguous.Warnf("%s, the template pastes %s into text as a whole list or "+
			"object; write {{%.80[3]s|lines}} for an item on each line, {{%.80[3]s|json}} for a list or an object "+
			"as JSON, or {{%.80[3]s|trim}} if the field is text that is meant as it is",
			t.where(file), quoteAll(t.names), t.names[0]))
	}
	for _, pattern := range []string{regexFilter, globFilter} {
		if t := d.unescaped(pattern); t.rows > 0 {
			all = append(all, diag.TemplateAmbiguous.Warnf("%s, %s puts characters into a %s that have a meaning there; "+
				"write {{%.80[4]s|%[3]s}} to match the text itself, or {{%.80[4]s|raw}} if it is meant as a pattern",
				t.where(file), quoteAll(t.names), pattern, t.names[0]))
		}
	}
	if t := d.lists; t.rows > 0 {
		all = append(all, diag.TemplateAmbiguous.Warnf("%s, %s has a whole list as its text, which may check nothing; "+
			"in a template, write {{field|lines}} for an item on each line, or {{field|trim}} if that text is meant",
			t.where(file), quoteAll(t.names)))
	}
	if t := d.dropped; t.rows > 0 {
		all = append(all, diag.ChecksDropped.Warnf("%s, a blank leaves out a check of %s; "+
			"fill it in, unless the other checks are enough", t.where(file), quoteAll(t.names)))
	}
	if t := d.echoed; t.rows > 0 {
		all = append(all, diag.ChecksDropped.Warnf("%s, an answer that only repeats the task would pass %s; "+
			"expect something that the task does not hold, such as a last line of a given form",
			t.where(file), quoteAll(t.names)))
	}
	for _, name := range slices.Sorted(maps.Keys(d.blanks)) {
		if t := d.blanks[name]; t.rows > 0 && t.rows <= d.rows/2 {
			all = append(all, diag.ChecksDropped.Warnf("%s, {{%.80s}} is blank in a hidden file, though the other "+
				"rows fill it; fill it in, unless it holds no tests", t.where(file), name))
		}
	}
	return all
}
