package artifacts_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code diag.Code) {
	t.Helper()
	if !diag.Is(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

func named(ids ...string) []artifacts.Case {
	cases := make([]artifacts.Case, len(ids))
	for i, id := range ids {
		cases[i] = artifacts.Case{ID: id, Digest: "d"}
	}
	return cases
}

// sealedDraft makes a run named r1 in runsDir, up to the point of publishing it.
func sealedDraft(t testing.TB, runsDir string, repeat int, cases []artifacts.Case) (*artifacts.Draft, *artifacts.Run) {
	t.Helper()
	draft, err := artifacts.NewDraft(runsDir)
	check(t, err)
	t.Cleanup(draft.Close)
	write(t, filepath.Join(draft.SnapshotDir(), "suite.json"), "{}")
	check(t, os.Mkdir(filepath.Join(draft.SnapshotDir(), "empty"), 0o755))
	check(t, os.WriteFile(filepath.Join(draft.SnapshotDir(), "agent.sh"), []byte("echo hi"), 0o755))
	for _, c := range cases {
		check(t, draft.AddCase(c))
	}
	run, err := draft.Seal(artifacts.Info{
		RunID:      "r1",
		Suite:      artifacts.SuiteInfo{Name: "demo"},
		Runner:     artifacts.Runner{Argv: []string{"sh", "agent.sh"}},
		Parameters: artifacts.Parameters{Repeat: repeat},
	})
	check(t, err)
	return draft, run
}

func newRun(t testing.TB, repeat int, cases []artifacts.Case) *artifacts.Run {
	t.Helper()
	draft, run := sealedDraft(t, t.TempDir(), repeat, cases)
	check(t, draft.Publish())
	draft.Close()
	return run
}

// trial is the two records of a trial, for a test to adjust before storing them.
type trial struct {
	artifacts.Verdict
	execution artifacts.Execution
}

func outcome(id string, repeat int, status artifacts.Status) trial {
	v := artifacts.Verdict{CaseID: id, Repeat: repeat, Attempt: 1, Status: status, OK: status == artifacts.Pass}
	switch status {
	case artifacts.Pass:
		v.Scores = []artifacts.Score{{Scorer: "exact", ID: "exact", OK: true, Score: 1, Required: true}}
	case artifacts.Fail:
		v.Scores = []artifacts.Score{{Scorer: "exact", ID: "exact", Required: true, Findings: []artifacts.Finding{{Text: "wanted 4, got 5"}}}}
	default:
		v.ErrorCode, v.Error = diag.RunnerTimeout, "no answer in 5s"
	}
	return trial{v, artifacts.Execution{DurationMS: int64(100 * repeat), TimedOut: status == artifacts.Error}}
}

func (tr trial) store(t testing.TB, run *artifacts.Run) *artifacts.Trial {
	t.Helper()
	w := run.NewTrial()
	check(t, w.Add(artifacts.OutputFile, []byte("5\r\n")))
	check(t, w.Add(artifacts.ChangesDir+"/odd\\name\n", []byte("new")))
	check(t, w.AddDir(artifacts.ScorersDir))
	stored, err := w.Finish(tr.execution, tr.Verdict)
	check(t, err)
	return stored
}

func (tr trial) publish(t testing.TB, run *artifacts.Run) {
	t.Helper()
	check(t, run.Publish(tr.store(t, run)))
}

// play publishes a case's trials from a letter each: p, f, e, or - for one that has not run.
func play(t testing.TB, run *artifacts.Run, id, letters string) {
	t.Helper()
	statuses := map[rune]artifacts.Status{'p': artifacts.Pass, 'f': artifacts.Fail, 'e': artifacts.Error}
	for i, letter := range letters {
		if letter != '-' {
			outcome(id, i+1, statuses[letter]).publish(t, run)
		}
	}
}

// retry records a first attempt that errored after spending what it is given.
func retry(t testing.TB, run *artifacts.Run, id string, cost float64) {
	t.Helper()
	tr := outcome(id, 1, artifacts.Error)
	tr.execution.Metrics = map[string]float64{"cost": cost}
	check(t, run.PublishAttempt(tr.store(t, run)))
}

func complete(t testing.TB, run *artifacts.Run) *artifacts.Report {
	t.Helper()
	rep, err := run.Complete()
	check(t, err)
	return rep
}

func reportOf(dir string) (*artifacts.Report, error) {
	run, err := artifacts.Open(dir)
	if err != nil {
		return nil, err
	}
	return run.Report()
}
