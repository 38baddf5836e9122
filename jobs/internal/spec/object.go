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

// maxProblems keeps the answer readable when every row of a large file has the same problem.
const maxProblems = 200

// Problems collects what is wrong with a suite, so that all of it can be reported at once.
type Problems struct {
	list  []error
	count int
}

// Add records a problem.
func (p *Problems) Add(err error) {
	p.count++
	if p.count <= maxProblems {
		p.list = append(p.list, err)
	}
}

// AddText records a failure to read file as text or JSON.
func (p *Problems) AddText(code diag.Code, file string, err error) {
	if e, ok := errors.AsType[*textfile.Error](err); ok {
		p.Add(code.Errorf("%s", e.Cause).Hintf("%s", e.Hint).At(file, e.Line))
		return
	}
	p.Add(code.Errorf("%v", err).Hintf("check that the file is whole and readable").At(file, 0))
}

// Err joins the problems, and is nil if there are none.
func (p *Problems) Err() error {
	if more := p.count - len(p.list); more > 0 {
		last := diag.CaseInvalid.Errorf("%d more problems", more).Hintf("fix those above first")
		return errors.Join(append(slices.Clone(p.list), last)...)
	}
	return errors.Join(p.list...)
}

// source is one JSON record and where to report its problems.
type source struct {
	file     string
	record   textfile.Record
	code     diag.Code
	problems *Problems
	grammar  *grammar
	// version is the format version of the newest key read so far.
	version int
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
	path := o.path
	if key != "" {
		path = o.at(key)
	}
	message := strings.TrimSpace(strings.Join(path, ".") + " " + fmt.Sprintf(format, args...))
	kind := "case"
	if o.code == diag.SchemaViolation {
		kind = "suite"
	}
	err := o.code.Errorf("%s", message).Hintf("see: evalctl schema %s", kind).At(o.file, o.record.LineOf(path...))
	o.problems.Add(err)
	return problem{err}
}

// problem is one that has been recorded, and may still be given a better hint.
type problem struct{ err *diag.Error }

func (p problem) Hintf(format string, args ...any) { p.err.Hint = fmt.Sprintf(format, args...) }

func (p problem) Among(got string, valid []string) { *p.err = *p.err.Among(got, valid) }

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

// positive reads a number above 0 and at most limit.
func positive[T int | float64](o object, key string, into *T, limit T) {
	want := fmt.Sprintf("a number above 0 and at most %d", int64(limit))
	if read(o, key, into, want) && (*into <= 0 || *into > limit) {
		o.fail(key, "must be %s", want)
	}
}
