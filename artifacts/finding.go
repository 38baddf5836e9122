package artifacts

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Finding is one thing that a scorer found: a sentence, or a JSON object from a command scorer.
// It is stored as that string or that object.
type Finding struct {
	Text   string
	Object json.RawMessage
}

// String is the finding for people: its text, an object's message, or else the object itself.
func (f Finding) String() string {
	if f.Object == nil {
		return f.Text
	}
	var known struct{ Path, Message, Why string }
	if json.Unmarshal(f.Object, &known) != nil || known.Message+known.Why == "" {
		return string(f.Object)
	}
	text := strings.TrimSpace(known.Message + " " + known.Why)
	if known.Path != "" {
		return known.Path + ": " + text
	}
	return text
}

// MarshalJSON implements [json.Marshaler].
func (f Finding) MarshalJSON() ([]byte, error) {
	if f.Object != nil {
		return f.Object, nil
	}
	return json.Marshal(f.Text)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Finding) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &f.Text)
	}
	// Compact, a finding reads the same however its file was indented.
	var object bytes.Buffer
	err := json.Compact(&object, data)
	f.Object = object.Bytes()
	return err
}
