package spec

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"evalctl/artifacts"
)

// futureGrammar is that of a version 3 which reads "setup" as the case's group, and "expect.answer"
// as its exact output.
func futureGrammar() *grammar {
	g := *latestGrammar()
	g.cases = append(slices.Clone(g.cases), field[Case]{key{"setup", 3, aText, ""}, Text,
		func(c *Case, o object, name string) { o.text(name, &c.Group) }})
	g.expect = append(slices.Clone(g.expect), field[Expect]{key{"answer", 3, aText, ""}, Text,
		func(e *Expect, o object, name string) { o.text(name, &e.Exact) }})
	return &g
}

func writeSuite(t *testing.T, dir string, cases ...string) string {
	t.Helper()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		SuiteFile:     `{"scorers": [{"name": "command", "id": "c", "argv": ["true"]}]}`,
		"cases.jsonl": strings.Join(cases, "\n") + "\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func loadWith(t *testing.T, dir string, g *grammar) *Suite {
	t.Helper()
	s, err := load(dir, g)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func ignoreCase(artifacts.Case) error { return nil }

func TestLaterKeyIsTheUsersOwnInAnOlderSnapshot(t *testing.T) {
	dir := writeSuite(t, t.TempDir(), `{"task": "t", "setup": "mine", "expect": {"answer": "mine"}}`)
	answerScorer := Scorer{Keys: []string{"answer"}}
	for version, want := range map[int]string{1: "", 2: "", 3: "mine"} {
		err := loadWith(t, dir, futureGrammar().forSnapshot(version)).Check(func(c *Case) error {
			if c.Group != want || c.Expect.Exact != want || answerScorer.Applies(c) != (want != "") {
				t.Errorf("version %d: read setup as %q and answer as %q, want %q", version, c.Group, c.Expect.Exact,
					want)
			}
			if got := string(c.JSON()); strings.Count(got, "mine") != 2 {
				t.Errorf("version %d: a scorer would get %s", version, got)
			}
			return nil
		})
		if err != nil {
			t.Errorf("version %d: %v", version, err)
		}
	}
}

func TestSnapshotIsNotCheckedForTypos(t *testing.T) {
	for _, keys := range []string{
		`"taks": 1`, `"exact": "x"`, `"expect": {"exakt": 1}`, `"expect": {"contains": 1}`,
		`"expect": {"json_schema": {"minimun": 1}}`,
	} {
		run := &artifacts.Run{Dir: t.TempDir(), Info: artifacts.Info{FormatVersion: 1, CaseCount: 1}}
		writeSuite(t, run.SnapshotDir(), `{"task": "t", `+keys+`}`)
		if loadWith(t, run.SnapshotDir(), latestGrammar()).Check(func(*Case) error { return nil }) == nil {
			t.Errorf("%s: accepted in a suite", keys)
		}
		snapshot, err := OpenSnapshot(run)
		if err != nil {
			t.Fatal(err)
		}
		defer snapshot.Close()
		if _, err := snapshot.Case(0); err != nil {
			t.Errorf("%s: refused in a snapshot: %v", keys, err)
		}
		if err := snapshot.WriteSnapshot(filepath.Join(t.TempDir(), "replay"), Filter{}, ignoreCase); err != nil {
			t.Errorf("%s: refused in a replay: %v", keys, err)
		}
	}
}

func TestFormatVersionIsTheLowestThatThePickedCasesNeed(t *testing.T) {
	dir := writeSuite(t, t.TempDir(),
		`{"id": "plain", "task": "t", "setup": null}`,
		`{"id": "setup", "task": "t", "setup": "s"}`,
		`{"id": "answer", "task": "t", "expect": {"answer": "a"}}`)
	for _, tt := range []struct {
		grammar *grammar
		pick    string
		want    int
	}{
		{latestGrammar(), "*", 1},
		{futureGrammar(), "plain", 1},
		{futureGrammar(), "setup", 3},
		{futureGrammar(), "answer", 3},
		{futureGrammar().forSnapshot(1), "*", 1},
	} {
		s := loadWith(t, dir, tt.grammar)
		filter := Filter{Selection: artifacts.Selection{Cases: []string{tt.pick}}}
		if err := s.WriteSnapshot(filepath.Join(t.TempDir(), "snapshot"), filter, ignoreCase); err != nil {
			t.Fatal(err)
		}
		if got := s.FormatVersion(); got != tt.want {
			t.Errorf("cases %s need version %d, want %d", tt.pick, got, tt.want)
		}
	}
}
