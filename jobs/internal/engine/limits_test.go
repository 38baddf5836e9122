package engine

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

type amounts = map[string]float64

func TestLimitReached(t *testing.T) {
	for name, c := range map[string]struct {
		limits artifacts.Limits
		spent  Spent
		// continueWith is empty if the run may go on.
		continueWith string
	}{
		"no limits": {spent: Spent{Counts: artifacts.Counts{Error: 9}, Metrics: amounts{"cost_usd": 9}}},
		"fails are no errors": {
			artifacts.Limits{MaxErrors: 2}, Spent{Counts: artifacts.Counts{Error: 1, Fail: 9}}, "",
		},
		"errors reached": {
			artifacts.Limits{MaxErrors: 2}, Spent{Counts: artifacts.Counts{Error: 3}}, "--max-errors 6",
		},
		"under the budget": {
			artifacts.Limits{Budget: amounts{"cost_usd": 1}}, Spent{Metrics: amounts{"cost_usd": 0.99}}, "",
		},
		"one of two budgets spent": {
			artifacts.Limits{Budget: amounts{"cost_usd": 9, "tokens": 10}},
			Spent{Metrics: amounts{"cost_usd": 1, "tokens": 12}},
			"--budget tokens=24",
		},
		"metric not reported yet": {
			artifacts.Limits{Budget: amounts{"cost_usd": 1}}, Spent{Metrics: amounts{"tokens": 5}}, "",
		},
		"typo in the budget": {
			artifacts.Limits{Budget: amounts{"cost": 5}}, Spent{Metrics: amounts{"cost_usd": 1}}, "--budget cost_usd=5",
		},
		"typo already corrected": {
			artifacts.Limits{Budget: amounts{"cost": 5, "cost_usd": 5}}, Spent{Metrics: amounts{"cost_usd": 1}}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			reason := diag.First(limitReached(c.limits, c.spent))
			if reason == nil {
				if c.continueWith != "" {
					t.Error("the run goes on")
				}
				return
			}
			if reason.Code != diag.RunStopped || strings.Join(reason.ContinueWith, " ") != c.continueWith {
				t.Errorf("got %+v, to continue with %v", reason, reason.ContinueWith)
			}
		})
	}
}

func TestOnlyAClearTypoInABudgetStopsARun(t *testing.T) {
	for _, c := range []struct {
		budget, reported string
		stops            bool
	}{
		{"cost", "cost_usd", true}, {"cost_usd", "cost", true}, {"usd", "cost_usd", true}, {"Cost-USD", "cost_usd", true},
		{"cost_uds", "cost_usd", true}, {"token", "tokens", true}, {"cost_use", "cost_usd", true},
		{"total_cost_usd", "cost_usd", true},
		{"judge_tokens", "tokens", false}, {"tokens", "judge_tokens", false}, {"tokens", "tokens_cached", false},
		{"input_tokens", "output_tokens", false}, {"gpt4_cost", "gpt5_cost", false}, {"tokens_2", "tokens", false},
	} {
		err := limitReached(artifacts.Limits{Budget: amounts{c.budget: 100}}, Spent{Metrics: amounts{c.reported: 1}})
		if stops := err != nil; stops != c.stops {
			t.Errorf("a budget on %s, with %s reported: got %v", c.budget, c.reported, err)
		}
	}
}

func TestRoundingDoesNotExtendABudget(t *testing.T) {
	limits := artifacts.Limits{Budget: amounts{"cost_usd": 1}}
	var spent Spent
	trials := 0
	for limitReached(limits, spent) == nil && trials < 20 {
		spent.AddMetrics(amounts{"cost_usd": 0.1}, limits)
		trials++
	}
	if trials != 10 {
		t.Errorf("a budget of 1 paid for %d trials at 0.1", trials)
	}
}

func TestInventedMetricsDoNotCrowdOutABudget(t *testing.T) {
	limits := artifacts.Limits{Budget: amounts{"cost_usd": 1}}
	var spent Spent
	for n := range 10 * maxMetrics {
		spent.AddMetrics(amounts{fmt.Sprint("m", n): 1}, limits)
	}
	spent.AddMetrics(amounts{"cost_usd": 1}, limits)
	if len(spent.Metrics) > maxMetrics+1 || limitReached(limits, spent) == nil {
		t.Errorf("%d sums are kept, and cost_usd is %g", len(spent.Metrics), spent.Metrics["cost_usd"])
	}
}

func TestLimitChangeKeepsWhatItDoesNotSet(t *testing.T) {
	original := func() artifacts.Limits {
		return artifacts.Limits{MaxErrors: 3, Budget: amounts{"cost_usd": 1, "tokens": 2}}
	}
	for _, c := range []struct {
		change LimitChange
		want   artifacts.Limits
	}{
		{LimitChange{}, original()},
		{LimitChange{MaxErrors: new(0)}, artifacts.Limits{Budget: original().Budget}},
		{
			LimitChange{Budget: amounts{"tokens": 5}},
			artifacts.Limits{MaxErrors: 3, Budget: amounts{"cost_usd": 1, "tokens": 5}},
		},
	} {
		limits := original()
		if got := c.change.Apply(limits); !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
		if !reflect.DeepEqual(limits, original()) {
			t.Errorf("the old limits became %+v", limits)
		}
	}
}
