package importer

import (
	"cmp"
	"fmt"
	"slices"

	"evalctl/artifacts/diag"
)

// maxTallied is how many names a tally keeps, since they may come from the data.
const maxTallied = 20

// doubts collects what may not be what the user meant.
type doubts struct {
	pasted  tally // placeholders that put a list or an object into text
	dropped tally // keys that lost a check to a blank
}

// endRow counts the row on line, if it gave rise to a doubt. Several rows may share a line.
func (d *doubts) endRow(line int) {
	d.pasted.endRow(line)
	d.dropped.endRow(line)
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
		all = append(all, c.text.Warnings(c.Name, "remove these cases, and import it with --encoding NAME")...)
	}
	if t := c.doubts.pasted; t.rows > 0 {
		all = append(all, diag.TemplateAmbiguous.Warnf("%s, the template pastes %s into text as a whole list or "+
			"object; write {{%.80[3]s|lines}} for an item on each line, or {{%.80[3]s|json}} if JSON is meant",
			t.where(c.Name), quoteAll(t.names), t.names[0]))
	}
	if t := c.doubts.dropped; t.rows > 0 {
		all = append(all, diag.ChecksDropped.Warnf("%s, a blank leaves out a check of %s; "+
			"fill it in, unless the other checks are enough", t.where(c.Name), quoteAll(t.names)))
	}
	return all
}
