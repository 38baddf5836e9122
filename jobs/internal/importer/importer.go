package importer

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/textfile"
)

const (
	maxInput    = 4 << 30
	maxRow      = spec.MaxCaseBytes
	maxTemplate = 4 << 20
	maxPages    = 512 << 20 // of a Parquet file, in memory at once
)

// Options says how to read a file.
type Options struct {
	Name     string             // the file's name, for its extension and for warnings
	Format   string             // jsonl, json, csv, tsv or parquet; empty to go by name and content
	Template []byte             // as the user saved it; nil for none
	Rows     string             // the dotted path of the rows in a JSON document
	Columns  []string           // of a table that has no header
	Encoding string             // of the text; empty to go by content
	Verbatim bool               // the text is whole cases in JSON, which need no conversion
	Warn     func(diag.Warning) // nil for no warnings
}

// Cases streams one case for each row of r, with the line where the row starts,
// or in Parquet its number. The warnings come when the sequence ends.
//
// An error is a [*textfile.Error] if and only if it belongs to a line of r. The
// sequence goes on after an error that concerns one row alone.
func Cases(r io.Reader, o Options) iter.Seq2[textfile.Record, error] {
	return func(yield func(textfile.Record, error) bool) {
		c := conversion{Options: o}
		if err := c.run(r, yield); err != nil {
			yield(textfile.Record{}, err)
		}
		if o.Warn == nil {
			return
		}
		for _, w := range c.warnings() {
			o.Warn(w)
		}
	}
}

// A row is an object of fields, from a table or from JSON.
type row struct {
	fields value
	line   int
}

// A conversion is the state of one import.
type conversion struct {
	Options
	template *template      // nil for none
	text     *textfile.Text // nil for Parquet
	// lists holds the paths at which a JSON document may have its rows.
	lists  []string
	doubts doubts
}

// run yields cases and the errors of single rows, and returns the error that
// ends the import, if any.
func (c *conversion) run(r io.Reader, yield func(textfile.Record, error) bool) (err error) {
	if c.Verbatim {
		c.text = textfile.Decode(r)
		textfile.Records(c.text, maxRow)(yield)
		return nil
	}
	if c.Template != nil {
		c.template, err = parseTemplate(c.Template)
		if err != nil {
			return err
		}
	}
	rows, err := c.readRows(r)
	if err != nil {
		return err
	}
	empty, filledOne := true, false
	for row, err := range rows {
		empty = false
		if err != nil {
			if !yield(textfile.Record{}, c.suggestRows(err)) {
				return nil
			}
			continue
		}
		row.fields, err = c.fill(row)
		if err != nil && !filledOne && c.template != nil {
			// A template that misses the first row tends to miss them all.
			return c.suggestRows(atLine(row.line, err))
		}
		filledOne = true
		record := textfile.Record{}
		if err == nil {
			record, err = c.record(row)
		}
		c.doubts.endRow(row.line)
		if !yield(record, atLine(row.line, err)) {
			return nil
		}
	}
	if empty {
		return fileError("the file has no rows of data", "check that it is the right one")
	}
	return nil
}

// fill makes the case of a row. With no template, that is the row itself.
func (c *conversion) fill(r row) (value, error) {
	if c.doubts.rows == 0 && c.takesColumnForField(r.fields) {
		return value{}, textError("the document holds a table by columns, as pandas writes it by default, and no rows",
			`export it with to_json(orient="records", lines=True)`)
	}
	if c.template != nil {
		return c.template.fill(r.fields, &c.doubts)
	}
	hasTask := slices.ContainsFunc(r.fields.members, func(m member) bool { return fold(m.name) == "task" })
	if !hasTask && len(c.lists) > 0 {
		return value{}, c.suggestRows(textError("the document has no task, so it is not a case", "add a task"))
	}
	return r.fields, r.fields.checkUsable("")
}

// takesColumnForField reports whether fields are whole columns, as in {"q": {"0": "a", "1": "b"}},
// of which one would be used as if it were a cell.
func (c *conversion) takesColumnForField(fields value) bool {
	for _, column := range fields.members {
		isNumbered := column.kind == object && !slices.ContainsFunc(column.members, func(m member) bool {
			return strings.Trim(m.name, "0123456789") != ""
		})
		if !isNumbered || len(column.members) == 0 {
			return false
		}
	}
	if c.template == nil {
		return len(fields.members) > 0
	}
	return slices.ContainsFunc(c.template.placeholders, func(p *placeholder) bool {
		_, isColumn := fields.child(p.field)
		return isColumn && !p.has("json")
	})
}

// suggestRows adds to the hint of an error that may come of taking a whole document for one row.
func (c *conversion) suggestRows(err error) error {
	if e, ok := errors.AsType[*textfile.Error](err); ok && len(c.lists) > 0 {
		var flags []string
		for _, path := range c.lists {
			flags = append(flags, "--rows "+shellWord(path))
		}
		e.Hint = fmt.Sprintf("if the rows are inside this document, give %s; otherwise: %s",
			strings.Join(flags, " or "), e.Hint)
	}
	return err
}

// shellWord quotes text from the file for a hint that may be pasted.
func shellWord(text string) string {
	word, err := syntax.Quote(text, syntax.LangBash)
	if err != nil {
		return "PATH"
	}
	return word
}

func (c *conversion) record(r row) (textfile.Record, error) {
	made, dropped, err := newCase(r.fields)
	if err != nil {
		return textfile.Record{}, err
	}
	for _, key := range dropped {
		c.doubts.dropped.add(key)
	}
	c.doubts.inspect(made)
	data := made.appendJSON(nil)
	switch {
	case len(data) > maxRow:
		return textfile.Record{}, caseTooLarge()
	case made.depth() > textfile.MaxDepth:
		return textfile.Record{}, textError("the case is nested deeper than the limit of 200",
			"flatten it, or store it as a string")
	}
	return textfile.Record{JSON: data, Line: r.line}, nil
}

func caseTooLarge() error {
	return textError("the case is larger than the limit of 16 MiB",
		"keep large content in files of its own, and refer to them by path")
}

// fileError returns an error that belongs to no line.
func fileError(cause, hint string) error {
	return diag.CaseInvalid.Errorf("%s", cause).Hintf("%s", hint)
}

// textError returns an error that has yet to be given its line by atLine.
func textError(cause, hint string) error {
	return &textfile.Error{Cause: cause, Hint: hint}
}

func atLine(line int, err error) error {
	if e, ok := errors.AsType[*textfile.Error](err); ok {
		e.Line = line
	}
	return err
}
