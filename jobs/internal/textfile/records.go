package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
)

const layoutHint = "write one JSON object on each line, or one array of objects, with no comments"

// Records streams the JSON objects in r, which it passes through [Decode]. They may stand one to a
// line, follow each other pretty-printed, or fill one array. Trailing commas are dropped; any other
// departure from JSON, and a repeated key, is an [*Error].
//
// After a mistake in a one-line record the sequence goes on with the next line. It ends after any
// other error, after [MaxMistakes], and at once when the text of a record grows past maxBytes.
func Records(r io.Reader, maxBytes int) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := newReader(r, maxBytes).readAll(yield); err != nil {
			yield(Record{}, err)
		}
	}
}

// ReadObject reads text that holds one JSON object, as [Records] would.
func ReadObject(r io.Reader, maxBytes int) (Record, error) {
	var first Record
	for record, err := range Records(r, maxBytes) {
		if err != nil {
			return Record{}, err
		}
		if first.JSON != nil {
			return Record{}, &Error{record.Line, "a second object follows the first", "write one JSON object"}
		}
		first = record
	}
	if first.JSON == nil {
		return Record{}, &Error{1, "it is empty", "write one JSON object"}
	}
	return first, nil
}

type reader struct {
	scanner  *bufio.Scanner
	splitter splitter
	maxBytes int
	lines    lineCounter
	token    []byte // nil at the end
	line     int    // where token starts
	err      error  // what ended the reading, unless the scanner knows
	lenient  bool   // see [Rows]
}

func newReader(r io.Reader, maxBytes int) *reader {
	p := &reader{maxBytes: maxBytes}
	p.scanner = NewScanner(Decode(r), maxBytes, p.splitter.split)
	return p
}

// next moves to the next token that is not space.
func (p *reader) next() {
	start, blank := p.lines.breaks+1, 0
	for p.err == nil && p.scanner.Scan() {
		if p.splitter.partial && p.scanner.Err() != nil {
			break // the failed read is what is wrong with this token
		}
		p.token, p.line = p.scanner.Bytes(), p.lines.breaks+1
		p.lines.add(p.token)
		if spaceLen(p.token) == 0 {
			return
		}
		blank += len(p.token)
		if limit := MaxBlank(p.maxBytes); blank > limit {
			p.err = TooMuchBlank(start, limit)
		}
	}
	p.token, p.line = nil, p.lines.breaks+1
}

func (p *reader) at(c byte) bool { return p.token != nil && p.token[0] == c }

func (p *reader) readErr() error {
	err := cmp.Or(p.err, p.scanner.Err())
	if !errors.Is(err, bufio.ErrTooLong) {
		return err
	}
	limit := sizeText(p.maxBytes)
	if p.splitter.first == '"' {
		return &Error{p.line, "the string is longer than the limit of " + limit, "look for a quote that is not closed"}
	}
	if p.splitter.first != '{' {
		return &Error{p.line, "the line is longer than the limit of " + limit, "check that the file is JSON"}
	}
	return &Error{p.line, "the object is larger than the limit of " + limit,
		"keep large content in files of its own, and refer to them by path"}
}

func (p *reader) record() (Record, error) {
	if !p.at('{') {
		return Record{}, &Error{p.line, fmt.Sprintf("expected a JSON object, found %.20q", p.token), layoutHint}
	}
	if p.splitter.depth > MaxDepth {
		return Record{}, tooDeep(p.line)
	}
	return parseRecord(p.token, p.line, p.lenient)
}

// readAll reads the whole text, as [reader.readSequence] does.
func (p *reader) readAll(yield func(Record, error) bool) error {
	p.next()
	if !p.at('[') {
		return p.readSequence(yield)
	}
	more, err := p.readArray(yield)
	if !more {
		return err
	}
	p.next()
	if p.token != nil {
		return &Error{p.line, "text follows the array's closing ]", layoutHint}
	}
	return p.readErr()
}

// readSequence yields the errors that it can go on from, and returns the one that ends it, if any.
func (p *reader) readSequence(yield func(Record, error) bool) error {
	sawRecord, mistakes := false, 0
	for p.token != nil {
		if mistakes == MaxMistakes {
			return TooManyMistakes(p.line)
		}
		record, err := p.record()
		if err != nil && !p.skipLine(sawRecord) {
			return err
		}
		if !yield(record, err) {
			return nil
		}
		if err != nil {
			mistakes++
			continue
		}
		sawRecord = true
		p.next()
		if p.at(',') {
			p.next()
		}
	}
	return p.readErr()
}

// skipLine moves past a bad line, and reports whether a record seems to come next, rather than the
// rest of a pretty-printed one, or more of a file that is not JSON at all.
func (p *reader) skipLine(sawRecord bool) bool {
	if CountBreaks(bytes.TrimSpace(p.token)) > 0 {
		return false
	}
	bad := p.line
	for skipped := 0; p.token != nil && p.line == bad; skipped++ {
		if skipped == maxSkippedTokens {
			return false
		}
		p.next()
	}
	return p.token == nil || p.at('{') || sawRecord && !bytes.ContainsAny(p.token[:1], `"}]`)
}

// readArray reads from an opening bracket to the closing one, and reports whether to go on.
func (p *reader) readArray(yield func(Record, error) bool) (bool, error) {
	start := p.line
	p.next()
	for !p.at(']') {
		if p.token == nil {
			unclosed := &Error{start, "the array is not closed", "check that the file is whole, and end it with ]"}
			return false, cmp.Or[error](p.readErr(), unclosed)
		}
		record, err := p.record()
		if err != nil || !yield(record, nil) {
			return false, err
		}
		p.next()
		if p.at(',') {
			p.next()
		} else if p.token != nil && !p.at(']') {
			return false, &Error{p.line, fmt.Sprintf("expected a comma or ], found %.20q", p.token), layoutHint}
		}
	}
	return true, nil
}
