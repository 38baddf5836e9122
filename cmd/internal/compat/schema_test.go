//go:build compat

package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestJSONFields(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, v := range p.capabilities(released).Verbs {
		for _, change := range schemaChanges("", p.schema(released, v.Name), p.schema(current, v.Name)) {
			t.Errorf("%s --json: %s", v.Name, change)
		}
	}
}

func (p *project) schema(v version, verb string) *jsonschema.Schema {
	p.t.Helper()
	data := p.evalctl(v, append([]string{"schema"}, strings.Fields(verb)...)...)
	return decode[struct{ Schema *jsonschema.Schema }](p.t, data).Schema
}

// schemaChanges lists what would break a program that reads the value at path by its earlier schema.
func schemaChanges(path string, before, after *jsonschema.Schema) []string {
	if before == nil {
		return nil
	}
	if after == nil {
		return []string{path + " is gone"}
	}
	if !slices.Equal(typesOf(before), typesOf(after)) {
		return []string{fmt.Sprintf("%s was %v and is %v", path, typesOf(before), typesOf(after))}
	}
	changes := slices.Concat(
		schemaChanges(path+"[]", before.Items, after.Items),
		schemaChanges(path+".*", before.AdditionalProperties, after.AdditionalProperties),
	)
	for _, name := range slices.Sorted(maps.Keys(before.Properties)) {
		changes = append(changes, schemaChanges(path+"."+name, before.Properties[name], after.Properties[name])...)
	}
	for _, name := range before.Required {
		if after.Properties[name] != nil && !slices.Contains(after.Required, name) {
			changes = append(changes, path+"."+name+" was always present and is optional")
		}
	}
	for _, shape := range before.AnyOf {
		changes = append(changes, fewestChanges(path, shape, after.AnyOf)...)
	}
	return changes
}

// fewestChanges compares one of the shapes that a value could have with the closest one that it can have now.
func fewestChanges(path string, before *jsonschema.Schema, shapes []*jsonschema.Schema) []string {
	var candidates [][]string
	for _, shape := range shapes {
		if slices.Equal(typesOf(before), typesOf(shape)) {
			candidates = append(candidates, schemaChanges(path, before, shape))
		}
	}
	if len(candidates) == 0 {
		return []string{fmt.Sprintf("%s has no shape of type %v", path, typesOf(before))}
	}
	return slices.MinFunc(candidates, func(a, b []string) int { return len(a) - len(b) })
}

func typesOf(s *jsonschema.Schema) []string {
	if s.Type != "" {
		return []string{s.Type}
	}
	return slices.Sorted(slices.Values(s.Types))
}
