package importer

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/textfile"
)

// A value is JSON with its key order and number spelling, and with what it
// takes to know how freely it may be converted, which no library's tree can hold.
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
	record, err := textfile.ReadObject(strings.NewReader(source), maxBytes)
	if err != nil {
		return value{}, err
	}
	return decode(record)
}

func decode(record textfile.Record) (value, error) {
	return decodeNext(jsontext.NewDecoder(bytes.NewBuffer(record.JSON)))
}

func decodeNext(dec *jsontext.Decoder) (value, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return value{}, err
	}
	switch token.Kind() {
	case 'n':
		return value{}, nil
	case '"':
		return value{kind: text, text: token.String()}, nil
	case '[':
		return decodeMembers(dec, array)
	case '{':
		return decodeMembers(dec, object)
	}
	return value{kind: literal, text: token.String()}, nil
}

func decodeMembers(dec *jsontext.Decoder, k kind) (value, error) {
	v := value{kind: k}
	for dec.PeekKind() != ']' && dec.PeekKind() != '}' {
		var name string
		if k == object {
			token, err := dec.ReadToken()
			if err != nil {
				return value{}, err
			}
			name = token.String()
		}
		item, err := decodeNext(dec)
		if err != nil {
			return value{}, err
		}
		v.members = append(v.members, member{name, item})
	}
	_, err := dec.ReadToken()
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
	return append(dst, spec.Marshal(v.text)...)
}

func (v value) appendMembers(dst []byte) []byte {
	for i, m := range v.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == object {
			dst = append(append(dst, spec.Marshal(m.name)...), ':')
		}
		dst = m.appendJSON(dst)
	}
	return dst
}
