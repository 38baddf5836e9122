package textfile

import (
	"bytes"
	"errors"
	"io"
	"iter"
)

// Records streams the JSON objects in r, which it passes through [Decode]. They
// may stand one to a line, follow each other pretty-printed, or fill one array.
// Trailing commas are dropped; any other departure from JSON, and a repeated
// key, is an [*Error].
//
// After a fault in a one-line record the sequence goes on with the next line.
// It ends after any other error, and at once when the text of a record grows
// past maxBytes.
func Records(r io.Reader, maxBytes int) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		p := &parser{source: source{r: Decode(r), line: 1, limit: maxBytes}}
		var err error
		if p.skipSpace() == '[' {
			err = p.arrayOfRecords(yield)
		} else {
			err = p.sequenceOfRecords(yield)
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// sequenceOfRecords yields what it can go on from, and returns the error that
// ends the sequence, if any.
func (p *parser) sequenceOfRecords(yield func(Record, error) bool) error {
	jsonl := false
	for p.skipSpace() != eof {
		line := p.line
		rec, err := p.record()
		if err != nil && !p.onlyOnLine(line, err) {
			return err
		}
		if !yield(rec, err) || err != nil && !p.resume(line, jsonl) {
			return nil
		}
		if err != nil {
			continue
		}
		jsonl = p.line == line
		if p.skipSpace() == ',' {
			p.pos++
		}
	}
	return p.failed()
}

// onlyOnLine reports whether err is a fault in a record that has not left line.
func (p *parser) onlyOnLine(line int, err error) bool {
	var fault *Error
	return p.failed() == nil && len(p.marks) == 0 && errors.As(err, &fault) && fault.Line == line
}

// resume moves past the faulty line, and reports whether a record seems to come
// next, rather than the rest of a pretty-printed one.
func (p *parser) resume(faulty int, jsonl bool) bool {
	if p.line == faulty {
		p.skipLine()
	}
	switch p.skipSpace() {
	case '{', eof:
		return true
	case '"', '}', ']':
		return false
	}
	return jsonl
}

func (p *parser) arrayOfRecords(yield func(Record, error) bool) error {
	opened := p.line
	p.pos++
	for c := p.skipSpace(); c != ']'; c = p.skipSpace() {
		if c == eof {
			return p.faultAt(opened, "the array is not closed", "check that the file is whole, and end it with ]")
		}
		rec, err := p.record()
		if err != nil {
			return err
		}
		if !yield(rec, nil) {
			return nil
		}
		switch p.skipSpace() {
		case ',':
			p.pos++
		case ']', eof:
		default:
			return p.unexpected("a comma or ]")
		}
	}
	p.pos++
	if p.skipSpace() != eof {
		return p.fault("text follows the array's closing ]", "keep all objects in one array, or put one on each line with no array")
	}
	return p.failed()
}

// record parses the object that starts at the current byte.
func (p *parser) record() (Record, error) {
	p.out, p.marks = p.out[:0], nil
	if p.peek() != '{' {
		return Record{}, p.notAnObject()
	}
	p.beginRecord()
	defer p.endRecord()
	if err := p.object(1); err != nil {
		return Record{}, err
	}
	if !p.withinLimit() {
		return Record{}, p.err
	}
	return Record{JSON: bytes.Clone(p.out), Line: p.recordLine, marks: p.marks}, nil
}
