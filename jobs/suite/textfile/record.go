package textfile

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// Record is one JSON object read from a file.
type Record struct {
	// JSON is compact and strictly valid, with the keys in their order and
	// numbers as they were spelled. It is the caller's to keep.
	JSON []byte
	// Line is where the object starts.
	Line int

	marks []mark // none for a record on one line
}

// A mark says that the JSON from offset on comes from a later line.
type mark struct{ offset, line int }

// LineOf returns the line of the key or array index at path, such as
// ("scorers", "1", "id"). If there is none, it returns the line of the nearest
// enclosing one that exists.
func (r Record) LineOf(path ...string) int {
	if len(r.marks) == 0 {
		return r.Line
	}
	dec := json.NewDecoder(bytes.NewReader(r.JSON))
	dec.UseNumber()
	offset := 0
	for _, step := range path {
		at, ok := enter(dec, step)
		if !ok {
			break
		}
		offset = at
	}
	line := r.Line
	for _, m := range r.marks {
		if m.offset > offset {
			break
		}
		line = m.line
	}
	return line
}

// enter moves dec, which stands before a value, to before that value's member
// named step, and returns the offset at which the member starts.
func enter(dec *json.Decoder, step string) (offset int, ok bool) {
	open, err := dec.Token()
	if err != nil || open != json.Delim('{') && open != json.Delim('[') {
		return 0, false
	}
	for i := 0; dec.More(); i++ {
		offset = int(dec.InputOffset()) + min(i, 1) // past the comma
		var name json.Token = strconv.Itoa(i)
		if open == json.Delim('{') {
			if name, err = dec.Token(); err != nil {
				break
			}
		}
		if name == step {
			return offset, true
		}
		if dec.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return 0, false
}
