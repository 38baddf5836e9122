package artifacts_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

func spend(t *testing.T, run *artifacts.Run, id string, cost float64) {
	t.Helper()
	tr := outcome(id, 1, artifacts.Pass)
	tr.execution.Metrics = map[string]float64{"cost": cost}
	tr.publish(t, run)
}

func budget(amounts map[string]float64) artifacts.Limits { return artifacts.Limits{Budget: amounts} }

func TestMeansLeaveOutTrialsThatReportedNone(t *testing.T) {
	ids := []string{"a", "b", "c", "d"}
	whole, cut := newRun(t, 1, named(ids...)), newRun(t, 1, named(ids...))
	for _, id := range ids {
		spend(t, whole, id, 1)
	}
	spend(t, cut, "a", 1)
	for _, id := range ids[1:] {
		play(t, cut, id, "e")
	}
	check(t, cut.RecordLimits(budget(map[string]float64{"cost": 5})))
	rep := complete(t, cut)

	wantAll(t, jsonOf(t, rep), `"metrics":{"cost":1},"by_metric":{"cost":{"per_trial":1,"reported":1,"unreported":3,"unreported_executions":3}}`)
	wantAll(t, markdownOf(t, cut), "| `cost` | 1 (budget 5) | 1 (3 reported none) |")
	blind := diag.BudgetUnreported.Warnf(`3 of 4 trials reported no "cost", so its budget is blind to what they spent`)
	if !slices.Contains(rep.Warnings, blind) {
		t.Errorf("warnings %v", rep.Warnings)
	}
	c := compare(t, complete(t, whole), rep)
	wantAll(t, jsonOf(t, c), `"cost":{"base":1,"new":1,"new_unreported":3,"new_unreported_executions":3}`)
	var text strings.Builder
	check(t, c.WriteMarkdown(&text))
	wantAll(t, text.String(), "| `cost` | 1 | 1 (3 reported none) | +0.0% |")
}

func TestTrialThatWaitsForARetryCountsInTheMean(t *testing.T) {
	run := newRun(t, 1, named("a", "b", "c"))
	spend(t, run, "a", 1)
	retry(t, run, "b", 3)
	rep, err := run.PartialReport()
	check(t, err)
	wantAll(t, jsonOf(t, rep), `"cost":{"per_trial":2,"reported":2,"unreported":0,"unreported_executions":0}`)
}

func TestRestartsTimeoutsAndScoringTime(t *testing.T) {
	run := newRun(t, 1, named("slow", "crashed", "wrong"))
	check(t, run.RecordLimits(budget(map[string]float64{"cost": 100})))
	restart := artifacts.Restart{Step: "runner", Reason: "the disk was full", Metrics: map[string]float64{"cost": 2}}
	statuses := map[string]artifacts.Status{"slow": artifacts.Pass, "crashed": artifacts.Pass, "wrong": artifacts.Fail}
	for id, status := range statuses {
		first := outcome(id, 1, artifacts.Error)
		first.execution.TimedOut = id != "crashed"
		check(t, run.PublishAttempt(first.store(t, run)))
		second := outcome(id, 1, status)
		second.Attempt, second.ScoringMS, second.Restarts = 2, 40_000, []artifacts.Restart{restart}
		second.execution.Metrics = map[string]float64{"cost": 1}
		second.publish(t, run)
	}
	rep := complete(t, run)
	wantAll(t, jsonOf(t, rep), `"retried_attempts":3,"restarts":3,"passed_after_timeout":1`, `"scoring_ms":120000`,
		`"metrics":{"cost":9}`, `"per_trial":3`)
	wantAll(t, markdownOf(t, run), "**1 trial passed only on a retry after a timeout.**", "Restarted: 3 executions",
		"Scorers: 2m0s in all.", `3 of 3 retried attempts reported no "cost"`)
}

func TestRecordedLimitsAreSealed(t *testing.T) {
	run := newRun(t, 1, named("a"))
	path := filepath.Join(run.Dir, "limits.json")
	check(t, run.RecordLimits(artifacts.Limits{}))
	if _, err := os.Stat(path); err == nil {
		t.Error("limits that did not change were written")
	}
	check(t, run.RecordLimits(artifacts.Limits{MaxErrors: 3}))
	play(t, run, "a", "p")
	complete(t, run)
	check(t, run.RecordLimits(artifacts.Limits{MaxErrors: 4}))
	rep, err := reportOf(run.Dir)
	check(t, err)
	wantAll(t, jsonOf(t, rep), `"limits":{"max_errors":3}`)

	write(t, path, `{"max_errors": 5}`)
	_, err = reportOf(run.Dir)
	wantCode(t, err, diag.RunCorrupt)
	wantAll(t, err.Error(), "limits.json")
}

func TestLimitsThatTheManifestDoesNotCoverAreNotReported(t *testing.T) {
	run := newRun(t, 1, named("a"))
	check(t, run.RecordLimits(budget(map[string]float64{"cost": 3})))
	play(t, run, "a", "p")
	complete(t, run)

	// As if an earlier release had completed the run.
	path := filepath.Join(run.Dir, "manifest.json")
	data, err := os.ReadFile(path)
	check(t, err)
	write(t, path, regexp.MustCompile(`,\s*"limits_digest": "[^"]*"`).ReplaceAllString(string(data), ""))
	rep, err := reportOf(run.Dir)
	check(t, err)
	wantAll(t, jsonOf(t, rep), `"limits":{}`)
}
