package main

import (
	"encoding/json"
	"io"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/envelope"
	"evalctl/jobs/suite"
)

type schemaData struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
}

func schemaVerb() *verb {
	return &verb{
		name: "schema", args: "VERB [SUBCOMMAND]",
		summary: "print the JSON Schema of a verb's envelope, of suite.json or of a case",
		about: "The words suite and case, by themselves, stand for suite.json and for one case. An envelope's\n" +
			"schema allows the fields that later releases add. With --json, the schema is in data.schema.",
		examples: []string{"evalctl schema jobs list", "evalctl schema suite > suite.schema.json"},
		data:     []any{schemaData{}},
		run: func(c *call) error {
			name := strings.Join(c.args, " ")
			schema, err := schemaNamed(name)
			if err != nil {
				return err
			}
			return c.reply(schemaData{name, schema}, func(w io.Writer) error {
				enc := json.NewEncoder(w)
				enc.SetIndent("", "  ")
				return enc.Encode(schema)
			})
		},
	}
}

func schemaNamed(name string) (json.RawMessage, error) {
	switch name {
	case "suite":
		return suite.Schema(), nil
	case "case":
		return suite.CaseSchema(), nil
	}
	root := verbTree()
	first, second, _ := strings.Cut(name, " ")
	if group := root.sub(first); group != nil && group.subs != nil && group.sub(second) == nil {
		return nil, diag.UnknownSubcommand.Errorf("there is no schema for %q: name a subcommand of %s", name, first).Among(second, group.subNames())
	}
	names := []string{"suite", "case"}
	for _, v := range root.leaves() {
		if v.fullName() == name {
			return v.envelopeSchema()
		}
		names = append(names, v.fullName())
	}
	return nil, diag.UnknownCommand.Errorf("there is no schema for %q", name).Among(name, names)
}

// envelopeSchema describes every answer of the verb. Only a failure may have empty data.
func (v *verb) envelopeSchema() (json.RawMessage, error) {
	type properties = map[string]*jsonschema.Schema
	s, err := inferSchema(envelope.Envelope{})
	if err != nil {
		return nil, err
	}
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", v.path+" --json"
	data := &jsonschema.Schema{Type: "object"}
	for _, value := range v.data {
		shape, err := inferSchema(value)
		if err != nil {
			return nil, err
		}
		data.AnyOf = append(data.AnyOf, shape)
	}
	data.AnyOf = append(data.AnyOf, &jsonschema.Schema{MaxProperties: new(0)})
	s.Properties["data"] = data
	s.If = &jsonschema.Schema{Properties: properties{"ok": {Const: new(any(true))}}}
	s.Then = &jsonschema.Schema{Properties: properties{"data": {MinProperties: new(1)}, "errors": {MaxItems: new(0)}}}
	s.Else = &jsonschema.Schema{Properties: properties{"errors": {MinItems: new(1)}}}
	return json.Marshal(s)
}

func inferSchema(value any) (*jsonschema.Schema, error) {
	s, err := jsonschema.ForType(reflect.TypeOf(value), &jsonschema.ForOptions{
		// These are not written as their Go types suggest.
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[json.RawMessage]():   {Type: "object"},
			reflect.TypeFor[artifacts.Finding](): {Types: []string{"string", "object"}},
			reflect.TypeFor[map[int]float64]():   {Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "number"}},
		},
	})
	loosen(s)
	return s, err
}

// loosen lets structs have the fields that a later release adds, and maps be null, as nil ones are.
func loosen(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	switch values := s.AdditionalProperties; {
	case values != nil && values.Not != nil:
		s.AdditionalProperties = nil
	case values != nil:
		s.Type, s.Types = "", []string{"null", "object"}
		loosen(values)
	}
	loosen(s.Items)
	for _, property := range s.Properties {
		loosen(property)
	}
}
