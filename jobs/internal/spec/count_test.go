package spec

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTooManyCasesAreRefusedBeforeAnyIsVisited(t *testing.T) {
	if testing.Short() {
		t.Skip("has a large input")
	}
	const first = `{"task": "t", "expect": {"exact": "a"}}`
	for rest, want := range map[string]string{"\n{}": "limit of 1,000,000 cases", "\n": "visited"} {
		dir := t.TempDir()
		for name, text := range map[string]string{SuiteFile: "{}",
			"cases.jsonl": first + strings.Repeat(rest, MaxCases)} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		s, err := Load(dir)
		if err == nil {
			err = s.Check(func(*Case) error { return errors.New("visited") })
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with a million of %q: got %v, want %q", rest, err, want)
		}
	}
}
