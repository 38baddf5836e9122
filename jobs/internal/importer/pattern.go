package importer

import (
	"regexp"
	"slices"
	"strings"
)

// The kinds of pattern, each named as the filter that escapes text for it.
const (
	regexFilter = "regex"
	globFilter  = "glob"
)

// patternAt returns the kind of pattern that a dotted case key holds, or "" if it holds none.
func patternAt(key string) string {
	switch {
	case key == "expect.text_regex", strings.HasPrefix(key, "expect.json_schema.") && strings.HasSuffix(key, ".pattern"):
		return regexFilter
	case key == "expect.files_changed", key == "expect.files_forbidden":
		return globFilter
	}
	return ""
}

// escape makes of a text, or of each in a list, the pattern that matches just that text.
func escape(v value, pattern string) value {
	v = asText(listInCell(v))
	if pattern == regexFilter {
		v.text = regexp.QuoteMeta(v.text)
	} else {
		v.text = escapeGlob(v.text)
	}
	v.members = slices.Clone(v.members)
	for i, m := range v.members {
		v.members[i].value = escape(m.value, pattern)
	}
	return v
}

// escapeGlob also escapes commas, which a suite refuses where they look like a list of globs.
func escapeGlob(s string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `,`, `[,]`).Replace(s)
}

// needsEscape reports whether v may mean something else as a pattern than as text. A * or ? in a
// glob does not count: unlike the brackets of pages/[id].js, those are rare in the names of files.
func needsEscape(v value, pattern string) bool {
	v = listInCell(v)
	if pattern == regexFilter && regexp.QuoteMeta(v.text) != v.text ||
		pattern == globFilter && strings.ContainsAny(v.text, `[\`) {
		return true
	}
	return slices.ContainsFunc(v.members, func(m member) bool { return needsEscape(m.value, pattern) })
}

// listInCell returns the list of texts that v spells in JSON, if it is such a cell, and else v.
func listInCell(v value) value {
	if v.kind != cell || !v.isListAsText() {
		return v
	}
	list, err := parseCell("", v.text)
	if err != nil {
		return v
	}
	return list
}
