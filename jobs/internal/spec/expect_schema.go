package spec

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/exactjson"
	"evalctl/jobs/internal/textfile"
)

// parseSchema reads json_schema. A snapshot's mistakes are not refused, since it may be older than
// the check that finds them. They keep the scorer from giving a verdict.
func parseSchema(e *Expect, o object, key string) {
	var mistakes Problems
	if !o.grammar.strict {
		o.source = &source{record: textfile.Record{JSON: o.record.JSON}, code: o.code, problems: &mistakes}
	}
	e.Schema = checkSchema(o, key)
	if err := mistakes.Err(); err != nil {
		e.SchemaErr = errors.New(diag.First(err).Message)
	}
}

// checkSchema looks for mistakes at every depth. Validators skip what they do not know, so most
// would quietly check nothing.
func checkSchema(o object, key string) *exactjson.Schema {
	s, err := exactjson.ParseSchema(o.fields[key])
	if err != nil {
		o.fail(key, "is not a usable schema: %v", err).Hintf("use JSON Schema 2020-12 or draft-07, with no outside $ref")
		return nil
	}
	o.storeAs(key, s.JSON)
	for _, sub := range s.Subschemas() {
		at := object{source: o.source, path: slices.Concat(o.path, []string{key}, sub.Path)}
		checkKeywords(at, sub)
		checkValues(at, sub)
		checkDialect(at, sub, s.IsDraft7())
	}
	return s
}

// assertingKeywords are those that can refuse a value. A typo of an annotation does no harm.
func assertingKeywords() []string {
	var all []string
	for _, group := range keywordGroups() {
		all = append(all, strings.Fields(group.keywords)...)
	}
	return all
}

// keywordsTaking returns the asserting keywords that could have this value.
func keywordsTaking(value any) []string {
	var taking []string
	for _, group := range keywordGroups() {
		if group.takes(value) {
			taking = append(taking, strings.Fields(group.keywords)...)
		}
	}
	return taking
}

// A keywordGroup is the keywords that take values of one shape.
type keywordGroup struct {
	keywords string
	takes    func(value any) bool
}

func keywordGroups() []keywordGroup {
	return []keywordGroup{
		{"type", func(v any) bool { return is[string](v) || is[[]any](v) }},
		{"const", func(any) bool { return true }},
		{"$ref $dynamicRef pattern", is[string]},
		{"enum required allOf anyOf oneOf prefixItems", is[[]any]},
		{"minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength", is[float64]},
		{"minItems maxItems minContains maxContains minProperties maxProperties", is[float64]},
		{"uniqueItems", is[bool]},
		{"items", func(v any) bool { return couldBeSchema(v) || is[[]any](v) }},
		{"not if then else contains additionalItems unevaluatedItems", couldBeSchema},
		{"additionalProperties unevaluatedProperties propertyNames", couldBeSchema},
		{"properties patternProperties dependencies dependentRequired dependentSchemas", is[map[string]any]},
	}
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// couldBeSchema reports whether value is a boolean, or an object with a keyword that checks something.
func couldBeSchema(value any) bool {
	members, _ := value.(map[string]any)
	return is[bool](value) || slices.ContainsFunc(assertingKeywords(), func(keyword string) bool {
		_, has := members[keyword]
		return has
	})
}

// foreignKeyword returns the keyword for what another validator, or an older draft, calls key.
func foreignKeyword(key string) string {
	return map[string]string{
		"min": "minimum", "minvalue": "minimum", "gte": "minimum",
		"max": "maximum", "maxvalue": "maximum", "lte": "maximum",
		"exclusivemin": "exclusiveMinimum", "exclusivemax": "exclusiveMaximum", "divisibleby": "multipleOf",
		"minlen": "minLength", "maxlen": "maxLength", "regex": "pattern", "regexp": "pattern",
		"unique": "uniqueItems", "choices": "enum", "$recursiveref": "$dynamicRef",
	}[strings.ToLower(key)]
}

// checkKeywords refuses the unknown keywords that seem meant to check something. Any other is an
// annotation.
func checkKeywords(o object, s exactjson.Subschema) {
	for _, key := range slices.Sorted(maps.Keys(s.Extra)) {
		if strings.HasPrefix(strings.ToLower(key), "x-") {
			continue
		}
		meant := meantKeyword(o, key, s.Extra[key])
		switch {
		case meant != "":
			o.fail("", "has an unknown keyword %q", key).Among(meant, assertingKeywords())
		case key != "example" && looksLikeSchema(s.Extra[key]):
			o.fail("", "has a schema under the unknown keyword %q, where it checks nothing", key).
				Hintf(`put a property under "properties", and give a schema without any wrapper; or start the keyword with x-`)
		}
	}
}

// meantKeyword returns the keyword that is spelled much like key and could have its value, or "".
func meantKeyword(o object, key string, value any) string {
	candidates := keywordsTaking(value)
	joined := strings.NewReplacer("_", "", "-", "", " ", "").Replace(key)
	keyword := cmp.Or(foreignKeyword(joined), joined)
	if slices.Contains(candidates, keyword) {
		return keyword
	}
	return o.nearMiss(joined, candidates)
}

func looksLikeSchema(value any) bool {
	members, _ := value.(map[string]any)
	name, _ := members["type"].(string)
	return slices.Contains(schemaTypes(), name) ||
		slices.ContainsFunc([]string{"$ref", "properties", "const", "enum"}, func(k string) bool { return members[k] != nil })
}

func schemaTypes() []string {
	return []string{"string", "number", "integer", "boolean", "object", "array", "null"}
}

// checkValues refuses the values that the validator takes, though they mean nothing.
func checkValues(o object, s exactjson.Subschema) {
	types := s.Types
	if written, _ := s.Written.(map[string]any); written["type"] != nil && len(types) == 0 {
		types = []string{s.Type}
	}
	for _, name := range types {
		if !slices.Contains(schemaTypes(), name) {
			o.fail("type", "cannot be %q", name).Hintf("use one of: %s", strings.Join(schemaTypes(), ", "))
		}
	}
	if s.Written == nil {
		o.fail("", "is null, which is no schema").Hintf("leave it out, or write true or false")
	}
	if s.MultipleOf != nil && *s.MultipleOf <= 0 {
		o.fail("multipleOf", "must be above 0").Hintf("correct it, or leave it out")
	}
}

// checkDialect refuses the keywords of the other dialect, which are skipped too.
func checkDialect(o object, s exactjson.Subschema, draft7 bool) {
	older := s.ItemsArray != nil || s.AdditionalItems != nil || len(s.DependencyStrings)+len(s.DependencySchemas) > 0
	newer := s.PrefixItems != nil || len(s.DependentRequired)+len(s.DependentSchemas) > 0
	switch {
	case older && !draft7:
		o.fail("", "has a list as items, additionalItems or dependencies, which only draft-07 checks").
			Hintf(`add "$schema": "http://json-schema.org/draft-07/schema#"`)
	case newer && draft7:
		o.fail("", "has prefixItems, dependentRequired or dependentSchemas, which draft-07 does not check").
			Hintf("leave $schema out, to use JSON Schema 2020-12")
	}
}
