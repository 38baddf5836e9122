package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"evalctl/jobs/suite/textfile"
)

// A value is JSON with its key order and number spelling, and with what it
// takes to know how freely it may be converted.
type value struct {
	kind    kind
	text    string   // of a scalar
	members []member // of an object, or without names of an array
}

type member struct {
	name string
	value
}

type kind int

const (
	null    kind = iota
	literal      // a number or boolean
	spelled      // a literal put in by a template: text, unless its key says otherwise
	text
	cell // text from a table, which may stand for anything
	array
	object
)

func (v value) depth() int {
	if v.kind != array && v.kind != object {
		return 0
	}
	deepest := 0
	for _, m := range v.members {
		deepest = max(deepest, m.depth())
	}
	return deepest + 1
}

// parseObject reads text that a person wrote and that holds one JSON object.
func parseObject(source string, maxBytes int) (value, error) {
	var data []byte
	for rec, err := range textfile.Records(strings.NewReader(source), maxBytes) {
		if err != nil {
			return value{}, err
		}
		if data != nil {
			return value{}, &textfile.Error{Line: rec.Line, Cause: "a second object follows the first", Hint: "write one JSON object"}
		}
		data = rec.JSON
	}
	if data == nil {
		return value{}, &textfile.Error{Line: 1, Cause: "it is empty", Hint: "write one JSON object"}
	}
	return decode(data)
}

// decode reads JSON that is known to be valid.
func decode(data []byte) (value, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return decodeNext(dec)
}

func decodeNext(dec *json.Decoder) (value, error) {
	token, err := dec.Token()
	switch token := token.(type) {
	case nil:
		return value{}, err
	case string:
		return value{kind: text, text: token}, nil
	case json.Delim:
		if token == '[' {
			return decodeMembers(dec, array)
		}
		return decodeMembers(dec, object)
	default:
		return value{kind: literal, text: fmt.Sprint(token)}, nil
	}
}

func decodeMembers(dec *json.Decoder, k kind) (v value, err error) {
	v.kind = k
	for dec.More() {
		var name, item value
		if k == object {
			if name, err = decodeNext(dec); err != nil {
				return v, err
			}
		}
		if item, err = decodeNext(dec); err != nil {
			return v, err
		}
		v.members = append(v.members, member{name.text, item})
	}
	_, err = dec.Token()
	return v, err
}

func (v value) appendJSON(dst []byte) []byte {
	switch v.kind {
	case null:
		return append(dst, "null"...)
	case literal:
		return append(dst, v.text...)
	case array:
		return append(v.appendMembers(append(dst, '[')), ']')
	case object:
		return append(v.appendMembers(append(dst, '{')), '}')
	}
	return appendString(dst, v.text)
}

func (v value) appendMembers(dst []byte) []byte {
	for i, m := range v.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == object {
			dst = append(appendString(dst, m.name), ':')
		}
		dst = m.appendJSON(dst)
	}
	return dst
}

// appendString leaves <, > and & alone, since people read the cases file.
func appendString(dst []byte, s string) []byte {
	buf := bytes.NewBuffer(dst)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string into a buffer cannot fail
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}
