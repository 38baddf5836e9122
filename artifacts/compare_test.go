package artifacts_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

// scored is a report with a case for each digit, which says how many of its trials passed.
func scored(runID string, trials int, digits string) *artifacts.Report {
	rep := &artifacts.Report{RunID: runID, Runner: "agent"}
	for i, digit := range digits {
		c := artifacts.CaseResult{Case: artifacts.Case{ID: fmt.Sprint("c", i)}, Passes: int(digit - '0'), Trials: trials}
		rep.Cases = append(rep.Cases, c)
		rep.Run.StatusCounts.Pass += c.Passes
		rep.Run.StatusCounts.Fail += trials - c.Passes
	}
	return rep
}

func compare(t *testing.T, base, next *artifacts.Report) *artifacts.Comparison {
	t.Helper()
	c, err := artifacts.Compare(base, next)
	check(t, err)
	return c
}

func TestVerdicts(t *testing.T) {
	n := strings.Repeat
	for _, tc := range []struct {
		trials        int
		base, next    string
		verdict       artifacts.Conclusion
		test, wording string
	}{
		{1, n("1", 12) + n("0", 5), n("0", 12) + n("1", 5), artifacts.Inconclusive, "exact McNemar", "p = 0.143"},
		{1, n("0", 16) + n("1", 84), n("1", 16) + n("0", 6) + n("1", 78), artifacts.Inconclusive, "exact McNemar",
			"rose 10.0 points, from 84.0% to 94.0%, which could be noise (95% interval -0.10 to +19.2 points, p = 0.052)"},
		{1, n("1", 30), n("110", 10), artifacts.Regressed, "exact McNemar", "worse: the pass rate fell 33.3 points"},
		{1, "1100", "1100", artifacts.Inconclusive, "exact McNemar", "unchanged at 50.0%"},
		{5, "1212121", "4545354", artifacts.Improved, "paired t", "better"},
		{5, "555555", "444444", artifacts.Regressed, "exact sign", "p = 0.031"},
		{5, "55555", "00000", artifacts.Inconclusive, "exact sign", "p = 0.062"},
		{5, "5", "0", artifacts.Inconclusive, "unavailable", "Too little data"},
	} {
		c := compare(t, scored("a", tc.trials, tc.base), scored("b", tc.trials, tc.next))
		if c.Verdict != tc.verdict || c.Test != tc.test || !strings.Contains(c.Sentence, tc.wording) {
			t.Errorf("%s to %s: %s by %s: %s", tc.base, tc.next, c.Verdict, c.Test, c.Sentence)
		}
		wantAll(t, jsonOf(t, c), `"unmatched":[],"changed":[]`, `"metrics":{}`)
	}
}

func TestOneGroupThatFallsIsOnePieceOfEvidence(t *testing.T) {
	base, next := scored("a", 1, strings.Repeat("1", 30)), scored("b", 1, strings.Repeat("0", 10)+strings.Repeat("1", 20))
	for i := range next.Cases {
		next.Cases[i].Group = fmt.Sprint(i / 10)
	}
	if c := compare(t, base, next); c.Verdict != artifacts.Inconclusive || c.Test != "clustered paired t" {
		t.Errorf("%s by %s", c.Verdict, c.Test)
	}
}

func TestComparisonLists(t *testing.T) {
	base, next := scored("a", 1, "1011"), scored("b", 1, "0110")
	next.Cases[2].Digest, next.Cases[3].ID = "edited", "new|one"
	base.Stats.Metrics, next.Stats.Metrics = map[string]float64{"cost": 4, "old": 0}, map[string]float64{"cost": 6}
	base.Stats.Duration.Total, next.Stats.Duration.Total = 8000, 4000
	c := compare(t, base, next)
	wantAll(t, jsonOf(t, c), `"paired_count":3,"regressed":["c0"],"fixed":["c1"],"unmatched":["c3","new|one"],"changed":["c2"]`,
		`"duration_ms":{"base":2000,"new":1000}`, `"cost":{"base":1,"new":1.5},"old":{"base":0,"new":null}`)
	var text strings.Builder
	check(t, c.WriteMarkdown(&text))
	wantAll(t, text.String(), c.Sentence, "**Regressed (1):** `c0`", "new&#124;one", "| time | 2.0s | 1.0s | -50.0% |", "| `old` | 0 | - | - |")
}

func TestComparisonFitsAPullRequest(t *testing.T) {
	base, next := scored("a", 1, strings.Repeat("10", 500)), scored("b", 1, strings.Repeat("01", 500))
	next.Stats.Metrics = map[string]float64{}
	for i := range base.Cases {
		id := strings.Repeat("<", 190) + fmt.Sprint(i)
		base.Cases[i].ID, next.Cases[i].ID, next.Cases[i].Digest, next.Stats.Metrics[id] = id, id, "edited", 1
	}
	var text strings.Builder
	check(t, compare(t, base, next).WriteMarkdown(&text))
	if text.Len() > 64<<10 || !strings.Contains(text.String(), "and 495 more") {
		t.Errorf("%d bytes:\n%s", text.Len(), &text)
	}
}

func TestNoCaseInCommon(t *testing.T) {
	next := scored("b", 1, "1")
	next.Cases[0].ID = "other"
	if _, err := artifacts.Compare(scored("a", 1, "1"), next); !diag.Is(err, diag.CaseNotFound) || diag.First(err).Hint == "" {
		t.Errorf("got %v", err)
	}
}

// played is a report with a case for each word, whose letters are its trials: p, f or e.
func played(runID, words string) *artifacts.Report {
	rep := &artifacts.Report{RunID: runID}
	statuses := map[rune]artifacts.Status{'p': artifacts.Pass, 'f': artifacts.Fail, 'e': artifacts.Error}
	for i, word := range strings.Fields(words) {
		c := artifacts.CaseResult{Case: artifacts.Case{ID: fmt.Sprint("c", i)}, Passes: strings.Count(word, "p"), Trials: len(word)}
		for _, letter := range word {
			c.Results = append(c.Results, artifacts.TrialResult{Status: statuses[letter]})
		}
		rep.Cases = append(rep.Cases, c)
	}
	return rep
}

func TestVerdictSaysHowMuchIsErrors(t *testing.T) {
	n := strings.Repeat
	for name, tc := range map[string]struct {
		base, next         string
		fromErrors         float64
		headline, sentence string
	}{
		"an outage": {n("p ", 30), n("p p e ", 10), -1.0 / 3, "regressed, all of the drop from errors",
			"Errors account for all of the drop: 10 of 30 trials errored, against 0 of 30 in the base."},
		"an outage and a worse agent": {n("p ", 30), n("p f e ", 10), -1.0 / 3, "regressed, 50.0% of the drop from errors",
			"Errors account for 50.0% of the drop"},
		"errors where the base failed": {n("p f ", 10), n("f e ", 10), 0, "regressed", "Errors account for none of the drop"},
		"errors that would have passed half of the time": {n("ppff ", 10), n("ffee ", 10), -0.25,
			"regressed, 50.0% of the drop from errors", "20 of 40 trials errored"},
		"errors in both": {n("pep ", 10), n("fef ", 10), 0, "regressed", "none of the drop: 10 of 30 trials errored, against 10"},
		"an outage in the base": {n("p p e ", 10), n("p ", 30), 1.0 / 3, "improved, all of the rise from errors",
			"Errors account for all of the rise"},
		"errors that hide a rise": {n("p f f ", 10), n("e p p ", 10), 0, "inconclusive",
			"Errors work against the rise, which may be larger without them: 10 of 30 trials errored, against 0 of 30"},
		"a rise, and errors where the base failed": {n("f f ", 10), n("e p ", 10), 0, "improved", "work against the rise"},
		"errors that hide a drop":                  {n("ep pp ", 10), n("pp ff ", 10), 0, "inconclusive", "work against the drop"},
		"as many errors, in easier cases":          {"pp ef ff ff", "ep ff pp ff", 0, "inconclusive", "work against the rise"},
		"errors that cancel a rise":                {"p f", "e p", 0, "inconclusive", "Errors may hide a change: 1 of 2 trials errored"},
		"too few to tell":                          {"p p p", "p p e", -1.0 / 3, "inconclusive", "Errors account for all of the drop"},
		"more than the whole":                      {"p p f", "e e p", -1.0 / 3, "inconclusive", "Errors account for all of the drop"},
	} {
		c := compare(t, played("a", tc.base), played("b", tc.next))
		if math.Abs(c.FromErrors-tc.fromErrors) > 1e-12 ||
			c.Headline() != tc.headline || !strings.Contains(c.Sentence, tc.sentence) {
			t.Errorf("%s: %v from errors; %s; %s", name, c.FromErrors, c.Headline(), c.Sentence)
		}
	}
	if c := compare(t, played("a", "p p"), played("b", "p f")); strings.Contains(c.Sentence, "rror") {
		t.Errorf("without errors: %s", c.Sentence)
	}
}

func TestGroupsAreCounted(t *testing.T) {
	cases := named("c0", "c1", "c2", "c3")
	cases[0].Group, cases[1].Group, cases[2].Group = "x", "x", "y"
	run := newRun(t, 1, cases)
	for _, c := range cases {
		play(t, run, c.ID, "p")
	}
	rep := complete(t, run)
	wantAll(t, jsonOf(t, rep), `"group_count":2,"grouped_case_count":3`)
	wantAll(t, markdownOf(t, run), "4 trials of 4 cases, 3 of them in 2 groups.")

	var text strings.Builder
	check(t, compare(t, rep, played("ungrouped", "p p f")).WriteMarkdown(&text))
	wantAll(t, text.String(), "over 3 paired cases in 2 groups;")
}

func TestListsAreNoFindingsWithRepeats(t *testing.T) {
	once, repeated := played("a", "p f"), played("b", "pf pf")
	for _, c := range []*artifacts.Comparison{compare(t, once, repeated), compare(t, repeated, once)} {
		var text strings.Builder
		check(t, c.WriteMarkdown(&text))
		wantAll(t, text.String(), "**Share of passes fell, which noise also causes (1):**",
			"**Share of passes rose, which noise also causes (1):**")
	}
	if regressed, fixed := compare(t, once, once).ListTitles(); regressed != "Regressed" || fixed != "Fixed" {
		t.Errorf("without repeats: %s and %s", regressed, fixed)
	}
}
