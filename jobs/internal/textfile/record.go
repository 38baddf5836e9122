package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Record is one JSON object read from a file.
type Record struct {
	// JSON is compact and strictly valid, with the keys in their order and
	// numbers as they were spelled. It is the caller's to keep.
	JSON []byte
	// Line is where the object starts.
	Line int

	text []byte // with its line breaks; nil for a record on one line
}

// parseRecord checks and compacts the text of an object that starts on line.
func parseRecord(text []byte, line int, lenient bool) (Record, error) {
	compact := jsontext.Value(bytes.Clone(text))
	strictness := jsontext.AllowInvalidUTF8(lenient)
	err := compact.Compact(jsontext.AllowDuplicateNames(false), strictness)
	if err != nil && lenient {
		text = replaceNotFinite(text)
		compact = bytes.Clone(text)
		err = compact.Compact(jsontext.AllowDuplicateNames(false), strictness)
	}
	if err != nil {
		return Record{}, explainSyntax(err, text, line)
	}
	record := Record{JSON: compact, Line: line}
	if CountBreaks(text) > 0 {
		record.text = bytes.Clone(text)
	}
	return record, nil
}

// replaceNotFinite writes [NotFinite] for each NaN and Infinity that is not in a string.
func replaceNotFinite(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		n := spaceLen(text)
		if n == 0 {
			n = fineLen(text)
		}
		if n < 0 {
			n = len(text)
		}
		switch string(text[:n]) {
		case "NaN", "Infinity", "-Infinity":
			out = append(out, NotFinite...)
		default:
			out = append(out, text[:n]...)
		}
		text = text[n:]
	}
	return out
}

func explainSyntax(err error, text []byte, line int) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return &Error{line, "the object is not closed", `check that it is whole, and add the missing ", ] or }`}
	}
	line += CountBreaks(text[:syntax.ByteOffset])
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return &Error{line, fmt.Sprintf("the key %.60q is repeated", syntax.JSONPointer.LastToken()),
			"keep one of them"}
	}
	return &Error{line, syntax.Err.Error(),
		`JSON has no comments or NaN; put keys and text in straight double quotes, ` +
			`with \", \\, \n and \t for those characters; look for a missing comma or bracket`}
}

// LineOf returns the line of the key or array index at path, such as
// ("scorers", "1", "id"). If there is none, it returns the line of the nearest
// enclosing one that exists.
func (r Record) LineOf(path ...string) int {
	dec := jsontext.NewDecoder(bytes.NewBuffer(r.text))
	var pointer jsontext.Pointer
	var offset int64
	for _, step := range path {
		pointer = pointer.AppendToken(step)
		if !seek(dec, pointer) {
			break
		}
		offset = dec.InputOffset()
	}
	return r.Line + CountBreaks(r.text[:offset])
}

// seek reads up to the first token at pointer, and reports whether there is one.
func seek(dec *jsontext.Decoder, pointer jsontext.Pointer) bool {
	for dec.StackPointer() != pointer {
		kind, length := dec.StackIndex(dec.StackDepth())
		var err error
		if afterKey := kind == '{' && length%2 == 1; afterKey && !dec.StackPointer().Contains(pointer) {
			err = dec.SkipValue()
		} else {
			_, err = dec.ReadToken()
		}
		if err != nil {
			return false
		}
	}
	return true
}
