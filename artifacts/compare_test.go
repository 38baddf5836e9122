package artifacts_test

import (
	"fmt"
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
