package importer

import (
	"fmt"
	"slices"
	"strings"
)

const filtersHint = "the filters are |lines, |json, |after:TEXT, |trim, |regex, |glob and |raw"

// A placeholder stands for a field of the row, passed through filters.
type placeholder struct {
	whole   string // all between the braces
	field   string
	filters []filter
}

type filter struct{ name, argument string }

// parsePlaceholder takes a bar for text unless the name of a filter follows it,
// since names of fields and the argument of after may hold bars.
func parsePlaceholder(inside string) *placeholder {
	p := &placeholder{whole: strings.TrimSpace(inside)}
	parts := strings.Split(inside, "|")
	end := len(parts) // of the parts that no filter has taken
	for i := len(parts) - 1; i > 0; i-- {
		switch name := strings.TrimSpace(parts[i]); {
		case i == end-1 && slices.Contains([]string{"lines", "json", "trim", regexFilter, globFilter, "raw"}, name):
			p.filters, end = append(p.filters, filter{name: name}), i
		case strings.HasPrefix(name, "after:"):
			_, argument, _ := strings.Cut(strings.Join(parts[i:end], "|"), ":")
			p.filters, end = append(p.filters, filter{"after", argument}), i
		}
	}
	slices.Reverse(p.filters)
	p.field = strings.TrimSpace(strings.Join(parts[:end], "|"))
	return p
}

func (p *placeholder) String() string { return fmt.Sprintf("{{%.80s}}", p.whole) }

func (p *placeholder) has(name string) bool { return slices.Contains(p.filters, filter{name: name}) }

// resolve returns what p stands for in a row.
func (p *placeholder) resolve(fields value) (value, error) {
	// A field whose name only looks like one with filters comes first.
	if v, _, found := find(fields, p.whole); found {
		return v, v.checkUsable(p.whole)
	}
	v, err := field(fields, p.field)
	if err != nil {
		return value{}, err
	}
	if err := v.checkUsable(p.field); err != nil {
		return value{}, err
	}
	for _, f := range p.filters {
		v, err = f.apply(p, v)
		if err != nil {
			return value{}, err
		}
		if len(v.text) > maxRow {
			return value{}, caseTooLarge()
		}
		v.fromTemplate = true
	}
	return v, nil
}

// apply leaves a cell a cell, to be read by its key, unless it takes it for JSON or a list.
func (f filter) apply(p *placeholder, v value) (value, error) {
	switch {
	case f.name == "raw":
		return v, nil
	case f.name == "json":
		return value{kind: text, text: string(v.appendJSON(nil))}, nil
	case f.name == "lines":
		return joinLines(p, v)
	case v.kind == null:
		return value{}, textError(fmt.Sprintf("%s needs text, but the field is null", p), fixRowHint)
	case v.kind == object:
		return value{}, textError(fmt.Sprintf("%s needs text, but the field is an object", p),
			"name one of its fields after a dot, or put |json before |"+f.name)
	case f.name == regexFilter, f.name == globFilter:
		return escape(v, f.name), nil
	case !v.isScalar():
		return value{}, textError(fmt.Sprintf("%s needs text, but the field is a list", p),
			"put |lines or |json before |"+f.name)
	}
	v = asText(v)
	if f.name == "trim" {
		v.text = strings.TrimSpace(v.text)
		return v, nil
	}
	_, after, found := strings.Cut(v.text, f.argument)
	switch {
	case !found:
		return value{}, textError(fmt.Sprintf("%s finds no %.40q in %.40q", p, f.argument, v.text),
			"correct the row, or the text after the colon, in which spaces count")
	case isBlank(after):
		return value{}, textError(fmt.Sprintf("%s finds nothing after %.40q", p, f.argument), fixRowHint)
	}
	v.text = after
	return v, nil
}

// joinLines also takes a list that is written as JSON in text, as a table must have it.
func joinLines(p *placeholder, list value) (value, error) {
	if strings.HasPrefix(strings.TrimSpace(list.text), "[") {
		var err error
		list, err = parseCell("the field of "+p.String(), list.text)
		if err != nil {
			return value{}, err
		}
	}
	if list.kind != array {
		return value{}, textError(fmt.Sprintf("%s needs a list, but the field is %.40s", p, list.appendJSON(nil)),
			`write the field as a JSON array, such as ["a", "b"], or leave out |lines`)
	}
	lines := make([]string, len(list.members))
	for i, m := range list.members {
		if !m.isScalar() {
			return value{}, textError(fmt.Sprintf("%s needs a list of texts, but item %d is %.40s", p, i, m.appendJSON(nil)),
				"correct the row, or use |json")
		}
		lines[i] = m.text
	}
	return value{kind: text, text: strings.Join(lines, "\n")}, nil
}
