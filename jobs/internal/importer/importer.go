package importer

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/textfile"
)

const (
	maxInput    = 4 << 30
	maxRow      = spec.MaxCaseBytes
	maxTemplate = 4 << 20
)

// Options says how to read a file.
type Options struct {
	Name     string // the file's name, for its extension
	Format   string // jsonl, json, csv or tsv; empty to go by name and content
	Template []byte // as the user saved it; nil for none
}

// Cases streams one case for each row of r, with the line where the row starts.
//
// An error is a [*textfile.Error] if and only if it belongs to a line of r. The
// sequence goes on after an error that concerns one row alone.
func Cases(r io.Reader, o Options) iter.Seq2[textfile.Record, error] {
	return func(yield func(textfile.Record, error) bool) {
		if err := convert(r, o, yield); err != nil {
			yield(textfile.Record{}, err)
		}
	}
}

// A row is an object of fields, from a table or from JSON.
type row struct {
	fields value
	line   int
}

// convert yields cases and the errors of single rows, and returns the error
// that ends the import, if any.
func convert(r io.Reader, o Options, yield func(textfile.Record, error) bool) (err error) {
	var tmpl *template
	if o.Template != nil {
		tmpl, err = parseTemplate(o.Template)
		if err != nil {
			return err
		}
	}
	rows, err := readRows(r, o, tmpl)
	if err != nil {
		return err
	}
	empty := true
	for row, err := range rows {
		empty = false
		if err != nil {
			if !yield(textfile.Record{}, err) {
				return nil
			}
			continue
		}
		// A template that misses one row tends to miss them all.
		row.fields, err = tmpl.fill(row.fields)
		if err != nil {
			return atLine(row.line, err)
		}
		if !yield(row.record()) {
			return nil
		}
	}
	if empty {
		return errors.New("the file has no rows of data; check that it is the right one")
	}
	return nil
}

func readRows(r io.Reader, o Options, tmpl *template) (iter.Seq2[row, error], error) {
	in, err := open(r)
	if err != nil {
		return nil, err
	}
	switch format := in.format(o); format {
	case "json", "jsonl":
		return jsonRows(in.text), nil
	case "csv", "tsv":
		return tableRows(in, format, tmpl)
	default:
		return nil, fmt.Errorf("unknown format %q; use jsonl, json, csv or tsv", format)
	}
}

func jsonRows(r io.Reader) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for rec, err := range textfile.Records(r, maxRow) {
			next := row{line: rec.Line}
			if err == nil {
				next.fields, err = decode(rec)
			}
			if !yield(next, err) {
				return
			}
		}
	}
}

func (r row) record() (textfile.Record, error) {
	c, err := newCase(r.fields)
	if err != nil {
		return textfile.Record{}, atLine(r.line, err)
	}
	data := c.appendJSON(nil)
	switch {
	case len(data) > maxRow:
		err = textError("the case is larger than the limit of 16 MiB",
			"keep large content in files of its own, and refer to them by path")
	case c.depth() > textfile.MaxDepth:
		err = textError("the case is nested deeper than the limit of 200", "flatten it, or store it as a string")
	default:
		return textfile.Record{JSON: data, Line: r.line}, nil
	}
	return textfile.Record{}, atLine(r.line, err)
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
