package spec

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"evalctl/jobs/internal/glob"
)

// Expect is what a case expects, ready for the built-in scorers.
type Expect struct {
	Exact          string
	Contains       []string
	NotContains    []string
	Regex          []*regexp.Regexp
	Schema         *jsonschema.Resolved
	Threshold      Threshold
	FilesExist     []string
	ExitCode       *int
	FilesChanged   []glob.Glob
	FilesForbidden []glob.Glob

	fields map[string]json.RawMessage
	// others are the keys that only a command scorer can read.
	others []string
}

// Threshold bounds a number in the output.
type Threshold struct {
	Path     string // dotted; empty is the whole output
	GTE, LTE json.Number
}

func parseExpect(o object) Expect {
	e := Expect{fields: o.fields}
	known := expectKeyNames()
	for _, key := range o.keys() {
		if slices.Contains(known, key) {
			continue
		}
		if meant := cmp.Or(o.nearMiss(key, known), reworded(key)); meant != "" {
			o.fail(key, "is not a known key").Among(meant, known)
		} else {
			e.others = append(e.others, key)
		}
	}
	o.text("exact", &e.Exact)
	e.Contains = o.demands("text_contains")
	e.NotContains = o.demands("text_not_contains")
	e.Regex = o.compilePatterns("text_regex", o.demands("text_regex"))
	e.FilesChanged = o.compileGlobs("files_changed", o.demands("files_changed"))
	e.FilesForbidden = o.compileGlobs("files_forbidden", o.demands("files_forbidden"))
	e.FilesExist = o.demands("files_exist")
	for i := range e.FilesExist {
		o.localPath("files_exist", &e.FilesExist[i])
	}
	if read(o, "exit_code", &e.ExitCode, "a whole number") && (*e.ExitCode < 0 || *e.ExitCode > 255) {
		o.fail("exit_code", "must be from 0 to 255")
	}
	if o.has("numeric_threshold") {
		e.Threshold = parseThreshold(o.child("numeric_threshold"))
	}
	if o.has("json_schema") {
		e.Schema = parseSchema(o)
	}
	return e
}

// reworded returns the key of expect that key says in other words: by its scorer's name, or with
// its words in another order or number.
func reworded(key string) string {
	said := wordsOf(key)
	for _, b := range builtIns() {
		for _, known := range b.keys {
			if slices.Equal(said, wordsOf(known)) || slices.Equal(said, wordsOf(b.name)) {
				return known
			}
		}
	}
	return ""
}

func wordsOf(name string) []string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' || r == ' ' })
	for i, word := range words {
		words[i] = strings.TrimSuffix(word, "s")
	}
	slices.Sort(words)
	return words
}

// demands reads a list of things to check. An empty list checks nothing, so it counts as absent.
func (o object) demands(key string) []string {
	var list []string
	if o.texts(key, &list) && len(list) == 0 {
		delete(o.fields, key)
	}
	if slices.Contains(list, "") {
		o.fail(key, "holds an empty string, which checks nothing").Hintf("remove it")
		return nil
	}
	return list
}

func parseThreshold(o object) Threshold {
	var t Threshold
	o.only(thresholdKeys())
	o.text("path", &t.Path)
	read(o, "gte", &t.GTE, "a number")
	read(o, "lte", &t.LTE, "a number")
	if o.fields != nil && !o.has("gte") && !o.has("lte") {
		o.fail("", "has no bound").Hintf("give gte, lte or both")
	}
	low, lowErr := t.GTE.Float64()
	high, highErr := t.LTE.Float64()
	if lowErr == nil && highErr == nil && low > high {
		o.fail("", "can never be met: gte is above lte").Hintf("swap the two")
	}
	return t
}
