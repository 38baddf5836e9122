package importer

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A table turns the rows below a header into fields.
type table struct {
	header
	columns   []string
	templated bool
}

func tableRows(in input, format string, tmpl *template) (iter.Seq2[row, error], error) {
	t, err := newTable(in.head, format, tmpl)
	if err != nil {
		return nil, err
	}
	return func(yield func(row, error) bool) {
		for r, err := range splitRows(in.text, t.delimiter) {
			if err != nil {
				yield(row{}, err)
				return
			}
			if r.line <= t.line || t.repeatsHeader(r) {
				continue
			}
			fields, err := t.fields(r)
			if !yield(row{fields, r.line}, atLine(r.line, err)) {
				return
			}
		}
	}, nil
}

func newTable(head []byte, format string, tmpl *template) (table, error) {
	wanted := isCaseKey
	if tmpl != nil {
		wanted = tmpl.uses
	}
	t := table{header: findHeader(head, format, wanted), templated: tmpl != nil}
	t.columns = t.names()
	if t.known == 0 && t.line > 0 {
		return t, t.explainNoHeader(tmpl)
	}
	seen := map[string]bool{}
	for _, name := range t.columns {
		if name != "" && seen[fold(name)] {
			return t, atLine(t.line,
				textError(fmt.Sprintf("the header has the column %.80q twice", name), "rename or remove one of them"))
		}
		seen[fold(name)] = true
	}
	return t, nil
}

func (t table) explainNoHeader(tmpl *template) error {
	if tmpl != nil {
		columns := value{kind: object}
		for _, name := range t.columns {
			columns.members = append(columns.members, member{name: name})
		}
		return atLine(t.line, unknownField(columns, "", tmpl.fields[0]))
	}
	return atLine(t.line, textError("no column is named for a case key; found "+quoteAll(t.columns),
		`start with a header row such as id,task,expect.exact, `+
			`or map the columns with --template '{"task":"{{column}}"}'`))
}

func (t table) repeatsHeader(r csvRow) bool {
	return len(t.columns) > 1 && len(r.cells) >= len(t.columns) &&
		slices.EqualFunc(r.cells[:len(t.columns)], t.columns,
			func(c csvCell, name string) bool { return columnName(c.text) == name })
}

func (t table) fields(r csvRow) (value, error) {
	if len(r.cells) < len(t.columns) || (csvRow{cells: r.cells[len(t.columns):]}).width() > 0 {
		return value{}, t.ragged(r)
	}
	padded := t.padded() && r.padded()
	fields := value{kind: object, members: make([]member, 0, len(t.columns))}
	for i, name := range t.columns {
		content := r.cells[i].text
		if padded && !r.cells[i].quoted {
			content = strings.Trim(content, " ")
		}
		switch {
		case strings.Contains(content, "\x00"):
			return value{}, textError(fmt.Sprintf("column %d holds a NUL byte", i+1),
				"remove it, and save the file as UTF-8")
		case name != "" && (content != "" || t.templated):
			fields.members = append(fields.members, member{name, value{kind: cell, text: content}})
		case !t.templated && !isFiller(i, content):
			return value{}, textError(fmt.Sprintf("column %d holds %.40q, but has no name", i+1, content),
				fmt.Sprintf("name it in the header on line %d, or remove it", t.line))
		}
	}
	return fields, nil
}

// isFiller reports whether a cell in an unnamed column is blank, or a row number in the first.
func isFiller(column int, content string) bool {
	return strings.TrimSpace(content) == "" || column == 0 && strings.Trim(content, " 0123456789") == ""
}

func (t table) ragged(r csvRow) error {
	hint := fmt.Sprintf("put a cell that holds %q or a line break in double quotes", t.delimiter)
	if len(r.cells) < len(t.columns) {
		hint = "add the missing cells, empty if need be, or remove the row; " + hint
	}
	cause := fmt.Sprintf("the header on line %d has %d columns, but this row has %d",
		t.line, len(t.columns), len(r.cells))
	return textError(cause, hint)
}

// padded reports whether the row has a space before every unquoted cell but the
// first, as in "id, task".
func (r csvRow) padded() bool {
	return len(r.cells) > 1 && !slices.ContainsFunc(r.cells[1:], func(c csvCell) bool {
		return !c.quoted && c.text != "" && c.text[0] != ' '
	})
}
