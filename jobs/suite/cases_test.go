package suite_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evalctl/jobs/suite"
)

func TestImportTellsRepeatedRowsFromOldCases(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"suite.json":  `{"name": "s", "runner": {"argv": ["true"]}}`,
		"cases.jsonl": `[{"id": "old", "task": "t"}]`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := suite.Import(dir, strings.NewReader("id,task\nold,t\nnew,t\nnew,t\nnew,t\n"), suite.ImportOptions{})
	want := suite.Added{Created: 1, Existing: 3, Repeated: 2, CaseCount: 2, LastID: "new", Suite: "s"}
	if got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	cases, err := os.ReadFile(filepath.Join(dir, "cases.jsonl"))
	if want := `{"id":"old","task":"t"}` + "\n" + `{"id":"new","task":"t"}` + "\n"; string(cases) != want || err != nil {
		t.Errorf("got %q, %v", cases, err)
	}
}
