package exactjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

type schema = jsonschema.Schema

// The dialects, as the validator spells them.
const (
	draft7    = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

// Schema is a JSON Schema of draft 2020-12 or draft-07.
type Schema struct {
	// JSON is the schema as it was given, unless the validator needs another spelling of its $schema
	// or of a count.
	JSON []byte

	written any // JSON, decoded without rounding
	root    *schema
}

// Subschema is a schema in a [Schema], or that schema itself.
type Subschema struct {
	*jsonschema.Schema
	Path []string
	// Written is what the validator made Schema of: true, false, nil, or a map that holds [json.Number]s.
	Written any
}

// ParseSchema reads a schema. It follows no reference to another document.
func ParseSchema(data []byte) (*Schema, error) {
	s := &Schema{JSON: data, root: &schema{}}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(&s.written); err != nil {
		return nil, err
	}
	if err := s.respell(); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(s.JSON, s.root); err != nil {
		return nil, err
	}
	if _, err := s.root.Resolve(nil); err != nil {
		return nil, err
	}
	return s, nil
}

// IsDraft7 reports whether the schema is of draft-07.
func (s *Schema) IsDraft7() bool { return dialect(s.root.Schema) == draft7 }

// respell writes $schema and the counts in the only way that the validator reads.
func (s *Schema) respell() error {
	root, _ := s.written.(map[string]any)
	changed := respellCounts(root)
	uri, _ := root["$schema"].(string)
	switch known := dialect(uri); {
	case uri == "", uri == known, uri == "https://json-schema.org/draft-07/schema#":
	case known == "":
		return fmt.Errorf("its $schema %q is not supported", uri)
	default:
		root["$schema"], changed = known, true
	}
	if !changed {
		return nil
	}
	var err error
	s.JSON, err = json.Marshal(root)
	return err
}

// dialect returns the dialect that a $schema means, or "".
func dialect(uri string) string {
	_, name, _ := strings.Cut(strings.TrimSuffix(uri, "#"), "://")
	switch name {
	case "json-schema.org/draft-07/schema":
		return draft7
	case "json-schema.org/draft/2020-12/schema":
		return draft2020
	}
	return ""
}

// respellCounts writes such as "maxLength": 1e3 in digits, and reports whether there was any. It
// need not know what is a keyword, since the number stays the same.
func respellCounts(value any) (changed bool) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			changed = respellCounts(item) || changed
		}
	case map[string]any:
		for key, item := range v {
			changed = respellCounts(item) || changed
			n, _ := item.(json.Number)
			if !strings.ContainsAny(string(n), "eE") || !strings.HasPrefix(key, "min") && !strings.HasPrefix(key, "max") {
				continue
			}
			if count, ok := Int(n); ok {
				v[key], changed = json.Number(strconv.Itoa(count)), true
			}
		}
	}
	return changed
}

// Subschemas lists the schema and all the schemas in it.
func (s *Schema) Subschemas() []Subschema {
	return Subschema{Schema: s.root, Written: s.written}.appendAll(nil)
}

// appendAll appends s and all the schemas in it to list.
func (s Subschema) appendAll(list []Subschema) []Subschema {
	list = append(list, s)
	written, _ := s.Written.(map[string]any)
	for _, keyword := range slices.Sorted(maps.Keys(written)) {
		add := func(child *schema, written any, steps ...string) {
			path := slices.Concat(s.Path, []string{keyword}, steps)
			list = Subschema{child, path, written}.appendAll(list)
		}
		one, listed, named := s.under(keyword)
		if one != nil {
			add(one, written[keyword])
		}
		items, _ := written[keyword].([]any)
		for i := range min(len(listed), len(items)) {
			add(listed[i], items[i], strconv.Itoa(i))
		}
		members, _ := written[keyword].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(named)) {
			add(named[name], members[name], name)
		}
	}
	return list
}

// under returns the schemas that a keyword of s holds.
func (s Subschema) under(keyword string) (one *schema, listed []*schema, named map[string]*schema) {
	switch keyword {
	case "not":
		one = s.Not
	case "if":
		one = s.If
	case "then":
		one = s.Then
	case "else":
		one = s.Else
	case "contains":
		one = s.Contains
	case "additionalItems":
		one = s.AdditionalItems
	case "unevaluatedItems":
		one = s.UnevaluatedItems
	case "propertyNames":
		one = s.PropertyNames
	case "additionalProperties":
		one = s.AdditionalProperties
	case "unevaluatedProperties":
		one = s.UnevaluatedProperties
	case "items":
		one, listed = s.Items, s.ItemsArray
	case "prefixItems":
		listed = s.PrefixItems
	case "allOf":
		listed = s.AllOf
	case "anyOf":
		listed = s.AnyOf
	case "oneOf":
		listed = s.OneOf
	case "properties":
		named = s.Properties
	case "patternProperties":
		named = s.PatternProperties
	case "$defs":
		named = s.Defs
	case "definitions":
		named = s.Definitions
	case "dependentSchemas":
		named = s.DependentSchemas
	case "dependencies":
		named = s.DependencySchemas
	}
	return one, listed, named
}
