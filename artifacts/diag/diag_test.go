package diag_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"evalctl/artifacts/diag"
)

func TestRegistry(t *testing.T) {
	seen := map[diag.Code]bool{}
	for _, e := range diag.Registry() {
		if seen[e.Code] || e.Meaning == "" || strings.HasPrefix(string(e.Code), "W_") && e.Exit != diag.ExitOK {
			t.Errorf("bad or repeated entry %+v", e)
		}
		seen[e.Code] = true
	}
	for code, want := range map[diag.Code]diag.Exit{
		"E_RUNNER_TIMEOUT": 0, "E_RUN_CORRUPT": 1, "E_UNSANDBOXED_RUNNER_UNACK": 2, "E_STORAGE": 3,
		"E_RUN_BUSY": 4, "E_RUN_CONFLICT": 5, "E_FROM_A_NEWER_WORKER": 3,
	} {
		if got := code.Exit(); got != want {
			t.Errorf("%s exits %d, want %d", code, got, want)
		}
	}
}

func TestAt(t *testing.T) {
	for line, want := range map[int]string{0: "cases.jsonl: no id", 7: "cases.jsonl:7: no id"} {
		if err := diag.CaseInvalid.Errorf("no %s", "id").At("cases.jsonl", line); err.Error() != want || err.Line != line {
			t.Errorf("got %+v, want %q", *err, want)
		}
	}
}

func TestAmong(t *testing.T) {
	valid := []string{"id", "exact", "text_contains"}
	for got, hint := range map[string]string{
		"text_contain": `did you mean "text_contains"?`,
		"EXACT":        `did you mean "exact"?`,
		"excat":        `did you mean "exact"?`,
		"xy":           "use one of: id, exact, text_contains",
		"banana":       "use one of: id, exact, text_contains",
	} {
		if err := diag.Usage.Errorf("bad key").Among(got, valid); err.Hint != hint || !slices.Equal(err.ValidValues, valid) {
			t.Errorf("%s: got %+v, want hint %q", got, *err, hint)
		}
	}
}

func TestAllFlattensAndCodesEverything(t *testing.T) {
	err := errors.Join(fmt.Errorf("loading: %w", diag.RunBusy.Errorf("busy")), errors.Join(fs.ErrPermission, diag.Usage.Errorf("bad")))
	var codes []diag.Code
	for _, e := range diag.All(err) {
		codes = append(codes, e.Code)
	}
	if want := []diag.Code{diag.RunBusy, diag.Storage, diag.Usage}; !slices.Equal(codes, want) {
		t.Errorf("got %v, want %v", codes, want)
	}
	if !diag.Is(err, diag.RunConflict, diag.RunBusy) || diag.Is(err, diag.RunCorrupt) || diag.Is(nil, diag.Storage) || diag.First(nil) != nil {
		t.Error("Is and First disagree with All")
	}
}
