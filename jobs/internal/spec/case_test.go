package spec

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"evalctl/jobs/internal/textfile"
)

func TestNearMiss(t *testing.T) {
	for key, want := range map[string]string{
		"Task": "task", "taks": "task", "ID": "id", "tag": "tags", "expected": "expect", "work-space": "workspace",
		"hiden": "hidden",
		"task":  "", "test": "", "text": "", "idx": "", "task_id": "", "args": "", "": "", "hidden_tests": "",
	} {
		if got := (object{}).nearMiss(key, names(caseFields().keys())); got != want {
			t.Errorf("%q is taken for %q, want %q", key, got, want)
		}
	}
}

// Any record may be refused, as a suite or as a case. A case that is not stays inside the suite,
// and reads the same from a snapshot.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"id": 7, "task": "t", "workspace": ["a", {"b/c": "d"}], "hidden": "h", "diff": "d", "tags": "x"}`,
		`{"id": null, "task": "t", "expect": {"text_regex": ["a"], "files_changed": "**/[a]", "numeric_threshold": {"gte": 1}, "exit_code": 0}}`,
		`{"task": "t", "expect": {"json_schema": {"properties": {"a": {"$ref": "#"}, "b": null}}, "text_contains": [null]}}`,
		`{"runner": {"argv": ["a"], "env": {"A": 1}}, "runners": {"b": {}}, "scorers": [null, {"name": "command", "id": "c", "argv": []}]}`,
		`{}`, `null`, `[1]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for record, err := range textfile.Records(bytes.NewReader(data), MaxCaseBytes) {
			if err == nil {
				_ = CheckSuiteJSON(record.JSON)
				checkParsed(t, record)
			}
		}
	})
}

func checkParsed(t *testing.T, record textfile.Record) {
	var problems Problems
	s := &Suite{grammar: latestGrammar()}
	c := s.Parse("", record, &problems)
	if problems.Err() != nil {
		return
	}
	if slices.ContainsFunc(c.refs(), func(name string) bool { return !filepath.IsLocal(name) }) {
		t.Errorf("%s refers to %q", record.JSON, c.refs())
	}
	for _, stored := range [][]byte{c.JSON(), c.WithID()} {
		again := s.Parse("", textfile.Record{JSON: stored}, &problems)
		if problems.Err() != nil || again.Fingerprint() != c.Fingerprint() {
			t.Errorf("%s is stored as %s (%v)", record.JSON, stored, problems.Err())
		}
	}
}
