package importer

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/xrash/smetrics"

	"evalctl/jobs/internal/textfile"
)

// field returns the value at a dotted path in a row.
func field(fields value, path string) (value, error) {
	v, rest, found := find(fields, path)
	if !found {
		return value{}, unknownField(v, strings.TrimSuffix(path, rest), rest)
	}
	return v, nil
}

// find follows a dotted path as far as it leads, and returns the rest of it. A
// name that holds dots itself comes before the nested reading.
func find(fields value, path string) (v value, rest string, found bool) {
	v, rest = fields, path
	for {
		v = openJSON(v)
		end := len(rest)
		next, ok := v.child(rest)
		for !ok {
			end = strings.LastIndexByte(rest[:end], '.')
			if end < 0 {
				return v, rest, false
			}
			next, ok = v.child(rest[:end])
		}
		if end == len(rest) {
			return next, "", true
		}
		v, rest = next, rest[end+1:]
	}
}

// openJSON returns the list or object that v spells in JSON, as a table must have them, and else v.
func openJSON(v value) value {
	if !startsAsJSON([]byte(v.text)) {
		return v
	}
	parsed, err := parseCell("", v.text)
	if err != nil {
		return v
	}
	return parsed
}

func (v value) child(name string) (value, bool) {
	for i, m := range v.members {
		if v.nameOf(i) == name || v.kind == object && m.kind == cell && fold(m.name) == fold(name) {
			return m.value, true
		}
	}
	return value{}, false
}

func (v value) nameOf(i int) string {
	if v.kind == array {
		return strconv.Itoa(i)
	}
	return v.members[i].name
}

// unknownField reports that parent, which lies at prefix, has no member name.
func unknownField(parent value, prefix, name string) *textfile.Error {
	cause := fmt.Sprintf("the template's field %.80q is not in this row", prefix+name)
	if len(parent.members) == 0 {
		return noFields(parent, strings.TrimSuffix(prefix, "."), cause)
	}
	names := make([]string, len(parent.members))
	hint, nearest := escapeHint, len(name)/3+2
	if strings.Contains(name, "|") {
		hint = filtersHint
	}
	for i := range names {
		names[i] = prefix + parent.nameOf(i)
		if d := distance(name, parent.nameOf(i)); d < nearest && d < len(parent.nameOf(i)) {
			hint, nearest = fmt.Sprintf("did you mean {{%s}}?", names[i]), d
		}
	}
	return &textfile.Error{Cause: cause + ", which has " + quoteAll(names), Hint: hint}
}

// noFields adds to cause why nothing lies under parent, which is the field at path.
func noFields(parent value, path, cause string) *textfile.Error {
	switch {
	case path == "":
		return &textfile.Error{Cause: cause, Hint: escapeHint}
	case startsAsJSON([]byte(parent.text)):
		return &textfile.Error{Cause: fmt.Sprintf("%s: %q is %.40q, which is not JSON", cause, path, parent.text),
			Hint: `write it as JSON, such as ["a", "b"]; from pandas, export with to_json(orient="records", lines=True)`}
	case parent.isScalar() && !isBlank(parent.text):
		return &textfile.Error{Cause: fmt.Sprintf("%s: %q has no fields", cause, path),
			Hint: fmt.Sprintf("write {{%s}} for all of it", path)}
	}
	return &textfile.Error{Cause: fmt.Sprintf("%s: %q is empty", cause, path), Hint: fixRowHint}
}

// distance counts the edits between two names, or between the starts of long ones.
func distance(a, b string) int {
	const enough = 80
	return smetrics.WagnerFischer(fold(a[:min(len(a), enough)]), fold(b[:min(len(b), enough)]), 1, 1, 1)
}

func quoteAll(names []string) string {
	const most = 30
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
