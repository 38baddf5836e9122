package spec

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

func parseSchema(o object, key string) *jsonschema.Resolved {
	var schema jsonschema.Schema
	var resolved *jsonschema.Resolved
	err := json.Unmarshal(o.fields[key], &schema)
	if err == nil {
		// Without a loader, a reference to another document is an error and not a request.
		resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		o.fail(key, "is not a usable schema: %v", err).Hintf("use JSON Schema 2020-12 or draft-07, with no outside $ref")
		return nil
	}
	if !slices.Contains(schemaDialects(), schema.Schema) {
		o.fail(key, "has an unsupported $schema %q", schema.Schema).
			Hintf("use JSON Schema 2020-12 or draft-07, or leave $schema out")
	}
	if o.grammar.refuseTypos {
		checkKeywords(o, &schema, strings.Contains(schema.Schema, "draft-07"))
	}
	return resolved
}

// checkKeywords looks for typos at every depth. Validators skip keywords that they do not know, so
// one would quietly check nothing.
func checkKeywords(o object, s *schema, draft7 bool) {
	if s == nil {
		return
	}
	keywords := []string{
		"type", "required", "properties", "items", "enum", "const", "pattern", "minimum", "maximum", "additionalProperties",
		"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "allOf", "anyOf", "oneOf",
	}
	for _, key := range slices.Sorted(maps.Keys(s.Extra)) {
		if meant := o.nearMiss(strings.ReplaceAll(key, "_", ""), keywords); meant != "" {
			o.fail("json_schema", "has an unknown keyword %q", key).Among(meant, keywords)
		}
	}
	checkDialect(o, s, draft7)
	inner := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, s.ItemsArray,
		[]*schema{s.Items, s.Contains, s.AdditionalProperties, s.PropertyNames, s.Not, s.If, s.Then, s.Else})
	for _, named := range []map[string]*schema{s.Properties, s.PatternProperties, s.Defs, s.Definitions, s.DependentSchemas} {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			inner = append(inner, named[name])
		}
	}
	for _, child := range inner {
		checkKeywords(o, child, draft7)
	}
}

// checkDialect refuses the keywords of the other dialect, which are skipped too.
func checkDialect(o object, s *schema, draft7 bool) {
	older := s.ItemsArray != nil || s.AdditionalItems != nil || len(s.DependencyStrings)+len(s.DependencySchemas) > 0
	newer := s.PrefixItems != nil || len(s.DependentRequired)+len(s.DependentSchemas) > 0
	switch {
	case older && !draft7:
		o.fail("json_schema", "has a list as items, additionalItems or dependencies, which only draft-07 checks").
			Hintf(`add "$schema": "http://json-schema.org/draft-07/schema#"`)
	case newer && draft7:
		o.fail("json_schema", "has prefixItems, dependentRequired or dependentSchemas, which draft-07 does not check").
			Hintf("leave $schema out, to use JSON Schema 2020-12")
	}
}

func schemaDialects() []string {
	return []string{"", "https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft-07/schema#"}
}
