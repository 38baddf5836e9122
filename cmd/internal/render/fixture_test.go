package render_test

import (
	"cmp"
	"os"
	"testing"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type trial struct {
	verdict   artifacts.Verdict
	execution artifacts.Execution
	files     map[string]string
}

// stored publishes a run with the given trials, and completes it if they are all there.
func stored(t *testing.T, runID string, repeat int, cases []artifacts.Case, trials ...trial) (*artifacts.Run, *artifacts.Report) {
	t.Helper()
	draft, err := artifacts.NewDraft(t.TempDir())
	check(t, err)
	defer draft.Close()
	check(t, os.Mkdir(draft.SnapshotDir(), 0o700))
	for _, c := range cases {
		check(t, draft.AddCase(c))
	}
	run, err := draft.Seal(artifacts.Info{
		RunID:      runID,
		CreatedTS:  time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Suite:      artifacts.SuiteInfo{Name: "katas"},
		Runner:     artifacts.Runner{Argv: []string{"sh", "agent.sh"}},
		Parameters: artifacts.Parameters{Repeat: repeat},
		Provenance: artifacts.Provenance{Labels: map[string]string{"model": "small"}},
	})
	check(t, err)
	check(t, draft.Publish())
	for _, tr := range trials {
		w := run.NewTrial()
		for name, text := range tr.files {
			check(t, w.Add(name, []byte(text)))
		}
		tr.verdict.Attempt = cmp.Or(tr.verdict.Attempt, 1)
		done, err := w.Finish(tr.execution, tr.verdict)
		check(t, err)
		check(t, run.Publish(done))
	}
	if len(trials) == run.Info.TrialCount() {
		_, err = run.Complete()
		check(t, err)
	}
	rep, err := run.PartialReport()
	check(t, err)
	return run, rep
}

func passed(id string, repeat int) trial {
	return trial{
		verdict: artifacts.Verdict{CaseID: id, Repeat: repeat, Status: artifacts.Pass, OK: true,
			Scores: []artifacts.Score{{ID: "tests", OK: true, Score: 1, Required: true}}},
		execution: artifacts.Execution{ExitCode: new(0), DurationMS: 1200, Metrics: map[string]float64{"cost_usd": 0.012, "tokens": 48_000}},
	}
}

func failed(id string, repeat int, finding string) trial {
	tr := passed(id, repeat)
	tr.verdict.Status, tr.verdict.OK, tr.execution.DurationMS = artifacts.Fail, false, 4300
	tr.verdict.Scores = []artifacts.Score{
		{ID: "style", Score: 0.4, Label: "wordy", Findings: []artifacts.Finding{{Object: []byte(`{"path":"add.py","message":"line too long"}`)}}},
		{ID: "tests", Required: true, Findings: []artifacts.Finding{{Text: finding}}},
	}
	return tr
}

func timedOut(id string, repeat int) trial {
	return trial{
		verdict:   artifacts.Verdict{CaseID: id, Repeat: repeat, Status: artifacts.Error, ErrorCode: diag.RunnerTimeout, Error: "no answer in 90s"},
		execution: artifacts.Execution{TimedOut: true, DurationMS: 90_000},
	}
}

const traceback = "Traceback (most recent call last):\n  File \"test.py\", line 3, in <module>\n\tassert add(2, 2) == 4\nAssertionError\n"

func katas() []artifacts.Case {
	return []artifacts.Case{{ID: "add", Tags: []string{"math"}}, {ID: "sort", Tags: []string{"math", "配列"}}, {ID: "parse/json"}}
}

// mixedRun is a run with a little of everything.
func mixedRun(t *testing.T) (*artifacts.Run, *artifacts.Report) {
	t.Helper()
	wrong := failed("add", 2, "exited 1:\n"+traceback)
	wrong.files = map[string]string{
		artifacts.OutputFile:       "Done.\n",
		artifacts.StdoutFile:       "Done.\n",
		artifacts.StderrFile:       "1\n2\n3\n4\n5\n6\n7\n8\nreading add.py\nwriting add.py\n",
		"scorers/tests.stderr.txt": traceback,
		artifacts.PatchFile:        "diff --git a/add.py b/add.py\n--- a/add.py\n+++ b/add.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    pass\n+    return a - b\n",
		artifacts.DiffFile:         `{"changed_paths": [{"path": "add.py", "status": "modified", "kind": "file", "mode_before": "0644", "mode_after": "0755"}]}`,
	}
	wrong.verdict.ScoringMS = 61_000
	wrong.verdict.Restarts = []artifacts.Restart{
		{Step: "runner", Reason: "the disk was full", DurationMS: 2500, Metrics: map[string]float64{"tokens": 12_000}},
	}
	return stored(t, "night", 2, katas(), passed("add", 1), wrong, passed("sort", 1), passed("sort", 2),
		timedOut("parse/json", 1), failed("parse/json", 2, "wanted 4, got 5"))
}
