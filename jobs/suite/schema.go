package suite

import (
	"github.com/google/jsonschema-go/jsonschema"

	"evalctl/jobs/internal/spec"
)

// Schema is the JSON Schema of suite.json, for editors. [Validate] checks more than it can.
func Schema() []byte { return spec.Marshal(document("suite.json", spec.SuiteSchema())) }

// CaseSchema is the JSON Schema of one case.
func CaseSchema() []byte { return spec.Marshal(document("a case", spec.CaseSchema())) }

func document(title string, s *jsonschema.Schema) *jsonschema.Schema {
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "evalctl: "+title
	return s
}

// ScorerNames lists the names that an entry of scorers may have.
func ScorerNames() []string { return spec.ScorerNames() }
