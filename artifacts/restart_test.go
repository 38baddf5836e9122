package artifacts_test

import (
	"slices"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

func restarted(id string, status artifacts.Status, steps ...string) trial {
	tr := outcome(id, 1, status)
	for _, step := range steps {
		tr.Restarts = append(tr.Restarts, artifacts.Restart{Step: step, Reason: "out of memory"})
	}
	return tr
}

func TestPassesAfterARestartOfTheRunnerAreCounted(t *testing.T) {
	cases := named("twice", "earlier", "scorers", "failed")
	run := newRun(t, 1, cases)
	restarted("twice", artifacts.Pass, "runner", "runner").publish(t, run)
	restarted("scorers", artifacts.Pass, "scorers").publish(t, run)
	restarted("failed", artifacts.Fail, "runner").publish(t, run)
	check(t, run.PublishAttempt(restarted("earlier", artifacts.Error, "runner").store(t, run)))
	second := outcome("earlier", 1, artifacts.Pass)
	second.Attempt = 2
	second.publish(t, run)
	rep := complete(t, run)

	const counts = `"passed_after_timeout":1,"passed_after_restart":2`
	wantAll(t, jsonOf(t, rep), counts)
	wantAll(t, markdownOf(t, run), "**2 trials passed only after a restart of the runner.**")

	const both = "1 trial passed only on a retry after a timeout, and 2 trials passed only after a restart of the runner."
	c := compare(t, rep, rep)
	wantAll(t, jsonOf(t, c.Base), counts)
	wantAll(t, c.Sentence, "In the base, "+both, "In the new run, "+both)

	// As with the pass rate, only the paired cases count.
	other := played("other", "p")
	other.Cases[0].ID = "twice"
	sentence := compare(t, other, rep).Sentence
	wantAll(t, sentence, "). In the new run, 1 trial passed only after a restart of the runner.")
}

func TestTotalCountsTheExecutionsThatItLacks(t *testing.T) {
	cost := map[string]float64{"cost": 1}
	lost := restarted("lost", artifacts.Pass, "runner", "runner", "scorers")
	lost.execution.Metrics = cost
	kept := restarted("kept", artifacts.Error, "runner")
	kept.Restarts[0].Metrics = cost
	run := newRun(t, 1, named("lost", "kept"))
	check(t, run.RecordLimits(budget(map[string]float64{"cost": 9})))
	lost.publish(t, run)
	kept.publish(t, run)
	rep := complete(t, run)

	wantAll(t, jsonOf(t, rep), `"cost":{"per_trial":1,"reported":2,"unreported":0,"unreported_executions":3}`)
	wantAll(t, markdownOf(t, run), "| `cost` | 2 (budget 9); 3 executions reported none | 1 |")
	blind := diag.BudgetUnreported.Warnf(`2 of 3 restarted executions and the last execution of 1 trial ` +
		`reported no "cost", so its budget is blind to what they spent`)
	if !slices.Contains(rep.Warnings, blind) {
		t.Errorf("warnings %v", rep.Warnings)
	}
	var text strings.Builder
	check(t, compare(t, rep, rep).WriteMarkdown(&text))
	wantAll(t, text.String(), "| `cost` | 1; 3 executions reported none | 1; 3 executions reported none |")
}
