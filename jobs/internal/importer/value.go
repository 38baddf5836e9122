package importer

import (
	"bytes"
	"fmt"
	"io"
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
	// fromTemplate is set for text that a template wrote or filtered, and did not just pass on.
	fromTemplate bool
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
	unusable // what a case cannot hold, which is no matter if it is left out; text says what it is
)

func (v value) isScalar() bool { return v.kind == literal || v.kind == text || v.kind == cell }

func (v value) isBlankCell() bool { return v.kind == cell && isBlank(v.text) }

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

// checkUsable fails if v, which is the field at path, is or holds something unusable.
func (v value) checkUsable(path string) error {
	if v.kind == unusable {
		return textError(fmt.Sprintf("the field %.80q holds %s, which a case cannot hold", path, v.text),
			"correct it, or use a template that leaves this field out")
	}
	for i, m := range v.members {
		if m.isScalar() {
			continue
		}
		if err := m.checkUsable(strings.TrimPrefix(path+"."+v.nameOf(i), ".")); err != nil {
			return err
		}
	}
	return nil
}

// size is a lower bound on the length of v's JSON.
func (v value) size() int {
	n := len(v.text)
	for _, m := range v.members {
		n += len(m.name) + m.size() + 1
	}
	return n
}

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
func parseObject(source io.Reader, maxBytes int) (value, error) {
	record, err := textfile.ReadObject(source, maxBytes)
	if err != nil {
		return value{}, err
	}
	return decode(record)
}

func decode(record textfile.Record) (value, error) {
	return decodeNext(jsontext.NewDecoder(bytes.NewBuffer(record.JSON), jsontext.AllowInvalidUTF8(true)))
}

func decodeNext(dec *jsontext.Decoder) (value, error) {
	if dec.PeekKind() == '"' {
		return decodeString(dec)
	}
	token, err := dec.ReadToken()
	if err != nil {
		return value{}, err
	}
	switch token.Kind() {
	case 'n':
		return value{}, nil
	case '[':
		return decodeMembers(dec, array)
	case '{':
		return decodeMembers(dec, object)
	}
	if token.String() == textfile.NotFinite {
		return value{kind: unusable, text: "NaN or Infinity"}, nil
	}
	return value{kind: literal, text: token.String()}, nil
}

func decodeString(dec *jsontext.Decoder) (value, error) {
	quoted, err := dec.ReadValue()
	if err != nil {
		return value{}, err
	}
	unquoted, damage := jsontext.AppendUnquote(nil, quoted)
	if damage == nil {
		return value{kind: text, text: string(unquoted)}, nil
	}
	return value{kind: unusable, text: "half of a surrogate pair"}, nil
}

func decodeMembers(dec *jsontext.Decoder, k kind) (value, error) {
	v := value{kind: k}
	for dec.PeekKind() != ']' && dec.PeekKind() != '}' {
		var name value
		if k == object {
			var err error
			name, err = decodeString(dec)
			if err != nil {
				return value{}, err
			}
		}
		item, err := decodeNext(dec)
		if err != nil {
			return value{}, err
		}
		if name.kind == unusable {
			item = name
		}
		v.members = append(v.members, member{name.text, item})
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
