package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/textfile"
)

// source is one JSON record and where to report its problems.
type source struct {
	file     string
	record   textfile.Record
	code     diag.Code
	problems *Problems
	grammar  *grammar
	// version is the format version of the newest key read so far.
	version int
	// respelled, if set, is the record as a snapshot stores it: see [object.storeAs].
	respelled []byte
}

// object reads one JSON object key by key, reporting each bad value and going on. Unlike
// decoding into a struct it is exact about letter case, and treats null as absent.
type object struct {
	*source
	path   []string
	fields map[string]json.RawMessage
}

func (s *source) root() object { return s.object(nil, s.record.JSON) }

func (s *source) object(path []string, raw json.RawMessage) object {
	o := object{source: s, path: path}
	if raw != nil && json.Unmarshal(raw, &o.fields) != nil {
		o.fail("", "must be an object").Hintf(`write it as {"key": value}`)
	}
	maps.DeleteFunc(o.fields, func(_ string, v json.RawMessage) bool { return string(v) == "null" })
	return o
}

func (o object) at(key ...string) []string { return append(slices.Clone(o.path), key...) }

// fail reports a problem with key, or with the object itself if key is empty.
func (o object) fail(key, format string, args ...any) problem {
	err := o.errorf(key, format, args...)
	o.problems.Add(err)
	return problem{err}
}

func (o object) errorf(key, format string, args ...any) *diag.Error {
	path := o.path
	if key != "" {
		path = o.at(key)
	}
	message := strings.TrimSpace(strings.Join(path, ".") + " " + fmt.Sprintf(format, args...))
	kind := "case"
	if o.code == diag.SchemaViolation {
		kind = "suite"
	}
	return o.code.Errorf("%s", message).Hintf("see: evalctl schema %s", kind).At(o.file, o.record.LineOf(path...))
}

func (o object) has(key string) bool { return o.fields[key] != nil }

func (o object) keys() []string { return slices.Sorted(maps.Keys(o.fields)) }

func (o object) child(key string) object { return o.object(o.at(key), o.fields[key]) }

// children reads a list of objects.
func (o object) children(key string) []object {
	var raws []json.RawMessage
	read(o, key, &raws, "a list of objects")
	list := make([]object, len(raws))
	for i, raw := range raws {
		list[i] = o.object(o.at(key, strconv.Itoa(i)), raw)
	}
	return list
}

// only refuses all but the given keys.
func (o object) only(keys []key) {
	for _, name := range o.keys() {
		i := slices.IndexFunc(keys, func(k key) bool { return k.name == name })
		if i < 0 {
			o.fail(name, "is not a known key").Among(name, names(keys))
			continue
		}
		o.version = max(o.version, keys[i].since)
	}
}

// read stores the value of key in into, which stays as it is if the key is absent or bad.
func read[T any](o object, key string, into *T, want string) bool {
	if !o.has(key) {
		return false
	}
	var v T
	if json.Unmarshal(o.fields[key], &v) != nil {
		o.fail(key, "must be %s", want)
		return false
	}
	*into = v
	return true
}

// text is a string, or a number taken as its digits.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	switch c := data[0]; {
	case c == '"':
		return json.Unmarshal(data, (*string)(t))
	case c == '-' || '0' <= c && c <= '9':
		*t = text(data)
		return nil
	}
	return errors.New("not text")
}

func (o object) text(key string, into *string) bool {
	return read(o, key, (*text)(into), "a string")
}

// texts reads a list of strings. A lone string is a list of one.
func (o object) texts(key string, into *[]string) bool {
	list := make([]text, 1)
	const want = "a string or a list of strings"
	if !o.has(key) {
		return false
	}
	if o.fields[key][0] == '[' && !read(o, key, &list, want) ||
		o.fields[key][0] != '[' && !read(o, key, &list[0], want) {
		return false
	}
	*into = make([]string, len(list))
	for i, t := range list {
		(*into)[i] = string(t)
	}
	return true
}

func (o object) flag(key string, into *bool) bool { return read(o, key, into, "true or false") }

func (o object) choice(key string, into *string, valid ...string) {
	if o.text(key, into) && !slices.Contains(valid, *into) {
		o.fail(key, "cannot be %q", *into).Among(*into, valid)
	}
}
