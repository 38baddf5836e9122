package artifacts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

func TestPartialReportFindsTrialsByName(t *testing.T) {
	long := strings.Repeat("é", 200)
	run := newRun(t, 12, named("z", "a@2", "none", long, "a"))
	play(t, run, "a", "-f-------p")
	play(t, run, long, "--p")
	play(t, run, "a@2", "p")
	play(t, run, "z", "pp")
	retry(t, run, "z", 1)
	for _, stray := range []string{"a@13", "a@02", "a@1", "a@-1", "other", ".hidden"} {
		check(t, os.Mkdir(filepath.Join(run.Dir, "cases", stray), 0o755))
	}
	rep, err := run.PartialReport()
	check(t, err)
	var got []string
	for _, c := range rep.Cases {
		for _, result := range c.Results {
			got = append(got, fmt.Sprint(c.ID, " ", result.Repeat))
		}
	}
	if want := "z 1, z 2, a@2 1, " + long + " 3, a 2, a 10"; strings.Join(got, ", ") != want || rep.Run.Retries != 1 {
		t.Errorf("%d retries, and the trials %q", rep.Run.Retries, got)
	}
}

func TestReadersOfARemovedRun(t *testing.T) {
	for _, idReused := range []bool{false, true} {
		run := newRun(t, 1, named("a"))
		play(t, run, "a", "p")
		complete(t, run)
		id := artifacts.TrialID{Case: "a", Repeat: 1}
		stored, err := run.Trial(id)
		check(t, err)

		check(t, os.Rename(run.Dir, run.Dir+".pruned"))
		if idReused {
			draft, _ := sealedDraft(t, filepath.Dir(run.Dir), 1, named("b"))
			check(t, draft.Publish())
		}
		for name, read := range map[string]func() error{
			"Report":        func() error { return errorOf(run.Report()) },
			"PartialReport": func() error { return errorOf(run.PartialReport()) },
			"Cases":         func() error { return errorOf(run.Cases()) },
			"Trial":         func() error { return errorOf(run.Trial(id)) },
			"Attempt":       func() error { return errorOf(run.Attempt(id, 1)) },
			"ReadFile":      func() error { return errorOf(stored.ReadFile(artifacts.OutputFile)) },
			"Verify":        stored.Verify,
		} {
			if err := read(); !diag.Is(err, diag.RunNotFound) {
				t.Errorf("%s, with the id reused %t: %v", name, idReused, err)
			}
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func BenchmarkPartialReportOfAFewInMillions(b *testing.B) {
	ids := make([]string, 100_000)
	for i := range ids {
		ids[i] = fmt.Sprint("case", i)
	}
	run := newRun(b, 100, named(ids...))
	for _, id := range ids[:277] {
		play(b, run, id, "p")
	}
	for b.Loop() {
		_, err := run.PartialReport()
		check(b, err)
	}
}
