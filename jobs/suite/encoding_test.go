package suite_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"evalctl/artifacts/diag"
	"evalctl/jobs/suite"
)

const cp1251 = "\xee\xf8\xe8\xe1\xea\xe0"

func suiteWith(t *testing.T, suiteJSON string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "suite.json"), []byte(suiteJSON), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAddScorerKeepsTheBytesOfAnAssumedEncoding(t *testing.T) {
	dir := suiteWith(t, `{"runner": {"argv": ["echo", "`+cp1251+`"]}}`)
	scorer := suite.Scorer{Name: "command", ID: "c", Command: suite.Command{Argv: []string{"grep", "я"}}}
	for _, want := range []bool{true, false} {
		created, err := suite.AddScorer(dir, scorer)
		if err != nil || created != want {
			t.Fatalf("created: %t (%v), want %t", created, err, want)
		}
	}
	got, err := os.ReadFile(filepath.Join(dir, "suite.json"))
	if err != nil || !strings.Contains(string(got), cp1251) || !strings.Contains(string(got), `"\u044f"`) {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestEachFileKeepsItsOwnEncoding(t *testing.T) {
	dir := suiteWith(t, `{"description": "é"}`)
	if err := os.WriteFile(filepath.Join(dir, "cases.jsonl"), []byte(`{"task": "`+cp1251+`"}`), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := suite.AddScorer(dir, suite.Scorer{Name: "exact"}); err != nil {
		t.Fatal(err)
	}
	if _, err := suite.Import(dir, strings.NewReader("task\nnew\n"), suite.ImportOptions{}); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"suite.json": "é", "cases.jsonl": cp1251} {
		got, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s is %q (%v)", name, got, err)
		}
	}
}

func TestVerbatimImportWarns(t *testing.T) {
	var codes []diag.Code
	input := strings.NewReader(`{"task": "` + cp1251 + `", "patch": ""}`)
	warn := func(w diag.Warning) { codes = append(codes, w.Code) }
	added, err := suite.Import(suiteWith(t, "{}"), input, suite.ImportOptions{Verbatim: true, Warn: warn})
	if err != nil || added.Created != 1 || !slices.Equal(codes, []diag.Code{diag.EncodingAssumed, diag.CaseKeyUnused}) {
		t.Errorf("got %+v, %v and the warnings %v", added, err, codes)
	}
}
