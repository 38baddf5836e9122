package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"evalctl/jobs/suite/textfile"
)

// read converts v to what key holds; null means that the key is absent. A value
// of quite another type is left for validation to refuse.
func (s shape) read(key string, v value) (value, error) {
	switch s {
	case prose:
		return asText(v), nil
	case number, integer:
		return s.readNumber(key, v)
	case list, tags:
		return s.readList(key, v)
	case section, schema:
		return s.readJSON(key, v)
	}
	if v.kind != cell {
		return asText(v), nil
	}
	v.text = strings.TrimSpace(v.text)
	switch {
	case v.text == "":
		return value{}, nil
	case s == tree && (v.text[0] == '{' || v.text[0] == '[' && strings.HasSuffix(v.text, "]")):
		return parseCell(key, v.text)
	}
	return v, nil
}

func asText(v value) value {
	if v.kind == literal {
		v.kind = text
	}
	return v
}

func (s shape) readNumber(key string, v value) (value, error) {
	if v.kind == array || v.kind == object {
		return v, nil
	}
	digits := strings.TrimSpace(v.text)
	if digits == "" {
		return value{}, nil
	}
	if whole, fraction, ok := strings.Cut(digits, ","); ok {
		if len(fraction) == 3 && strings.Trim(whole, "+-0") != "" {
			return v, fault(fmt.Sprintf("%s is %.40q, where the comma could mark thousands or decimals", key, v.text),
				"write no thousands separator, and a point for decimals")
		}
		digits = whole + "." + fraction
	}
	f, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil || strings.Trim(digits, "+-.0123456789eE") != "":
		return v, fault(fmt.Sprintf("%s is %.40q, not a number", key, v.text), "write a plain number such as 2 or -0.5")
	case s == integer && f != math.Trunc(f):
		return v, fault(fmt.Sprintf("%s is %.40q, not a whole number", key, v.text), "write a whole number such as 0")
	case s == integer || !json.Valid([]byte(digits)):
		digits = strconv.FormatFloat(f, 'f', -1, 64)
	}
	return value{kind: literal, text: digits}, nil
}

func (s shape) readList(key string, v value) (value, error) {
	if v.kind == array {
		// An empty string is in every output, so it must not slip into a list.
		v.members = slices.DeleteFunc(slices.Clone(v.members), func(m member) bool { return m.kind == cell && m.text == "" })
		return v, nil
	}
	if v.kind != cell {
		return asText(v), nil
	}
	trimmed := strings.TrimSpace(v.text)
	switch {
	case trimmed == "":
		return value{}, nil
	case looksLikeStrings(trimmed):
		return parseCell(key, trimmed)
	case key == "expect.text_not_contains" && strings.Contains(trimmed, ", "):
		// Elsewhere a list taken for one text fails the case, and is noticed. Here it would pass.
		return v, fault(fmt.Sprintf("%s is %.40q, which could be one text or several", key, v.text),
			`write a JSON array: ["a", "b"] for two texts, or ["a, b"] for one`)
	case s == list:
		return value{kind: array, members: []member{{value: v}}}, nil
	}
	names := value{kind: array}
	for name := range strings.SplitSeq(trimmed, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names.members = append(names.members, member{value: value{kind: text, text: name}})
		}
	}
	return names, nil
}

// looksLikeStrings tells a list, also one in the wrong quotes, from text such as
// the pattern [a-z].
func looksLikeStrings(s string) bool {
	inner, opens := strings.CutPrefix(s, "[")
	inner, closes := strings.CutSuffix(inner, "]")
	if !opens || !closes {
		return false
	}
	inner = strings.TrimSuffix(strings.TrimSpace(inner), ",")
	return inner == "" || slices.ContainsFunc([][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}}, func(quotes [2]string) bool {
		rest, ok := strings.CutPrefix(inner, quotes[0])
		return ok && strings.HasSuffix(rest, quotes[1])
	})
}

func (s shape) readJSON(key string, v value) (value, error) {
	switch {
	case v.kind != cell && v.kind != text && s == schema:
		return withLiterals(v), nil
	case v.kind != cell && v.kind != text:
		return v, nil
	case strings.TrimSpace(v.text) == "":
		return value{}, nil
	}
	return parseCell(key, v.text)
}

// withLiterals gives numbers and booleans from a template their type back.
func withLiterals(v value) value {
	if v.kind == spelled {
		v.kind = literal
	}
	v.members = slices.Clone(v.members)
	for i, m := range v.members {
		v.members[i].value = withLiterals(m.value)
	}
	return v
}

// parseCell reads the JSON in a cell, as strictly as that in a file.
func parseCell(key, source string) (value, error) {
	wrapper, err := parseObject(`{"":`+source+"}", maxRow)
	var f *textfile.Error
	switch {
	case errors.As(err, &f):
		return value{}, fault(key+" does not hold valid JSON: "+f.Cause, f.Hint)
	case err != nil:
		return value{}, err
	case len(wrapper.members) != 1:
		return value{}, fault(key+" holds more than one JSON value", "write one")
	}
	return wrapper.members[0].value, nil
}
