package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/trial"
)

// ledger knows which of a run's trials are still to do, and what the others cost. Trials are
// numbered as by [trial.Nth].
type ledger struct {
	cases  int
	done   []bool // as found when the run was opened
	cursor int
	// attempts holds, for unfinished trials, how many attempts had errored by then.
	attempts map[int]int
	again    []postponed

	counts artifacts.Counts
	spent  map[string]float64
	limits artifacts.Limits
}

// maxMetrics bounds the metrics without a budget that are kept in mind.
const maxMetrics = 100

type postponed struct {
	key trial.Key
	due time.Time
}

// recoverLedger reads what the run has already.
func recoverLedger(run *artifacts.Run, ids []string) (*ledger, error) {
	control, err := ReadControl(run)
	if err != nil {
		return nil, err
	}
	l := &ledger{
		cases: len(ids), done: make([]bool, run.Info.TrialCount()), attempts: map[int]int{},
		spent: map[string]float64{}, limits: control.LimitsOf(run),
	}
	position := make(map[string]int, len(ids))
	for i, id := range ids {
		position[id] = i
	}
	err = run.Recover(func(t *artifacts.Trial, retried bool) {
		i, planned := position[t.Verdict.CaseID]
		n := (t.Verdict.Repeat-1)*l.cases + i
		if !planned || n < 0 || n >= len(l.done) {
			return
		}
		l.record(t, retried)
		if retried {
			l.attempts[n] = max(l.attempts[n], t.Verdict.Attempt)
		} else {
			l.done[n] = true
		}
	})
	return l, err
}

func (l *ledger) record(t *artifacts.Trial, retried bool) {
	if !retried {
		l.counts.Add(t.Verdict.Status)
	}
	for metric, amount := range t.Execution.Metrics {
		if _, known := l.spent[metric]; l.limits.Budget != nil && (known || len(l.spent) < maxMetrics || l.limits.Budget[metric] > 0) {
			l.spent[metric] += amount
		}
	}
}

func (l *ledger) complete() bool { return l.counts.Total() == len(l.done) }

// take returns the next trial that is due.
func (l *ledger) take() (trial.Key, bool) {
	if len(l.again) > 0 && !l.again[0].due.After(time.Now()) {
		key := l.again[0].key
		l.again = l.again[1:]
		return key, true
	}
	for ; l.cursor < len(l.done); l.cursor++ {
		if n := l.cursor; !l.done[n] {
			l.cursor++
			key := trial.Nth(n, l.cases)
			key.Attempt += l.attempts[n]
			return key, true
		}
	}
	return trial.Key{}, false
}

func (l *ledger) postpone(key trial.Key, d time.Duration) {
	due := time.Now().Add(d)
	i, _ := slices.BinarySearchFunc(l.again, due, func(p postponed, t time.Time) int { return p.due.Compare(t) })
	l.again = slices.Insert(l.again, i, postponed{key, due})
}

// limitReached says why no more trials may start, if that is so.
func (l *ledger) limitReached() *diag.Error {
	if limit := l.limits.MaxErrors; limit > 0 && l.counts.Error >= limit {
		err := diag.RunStopped.Errorf("stopped by --max-errors %d: errored trials reached %d", limit, l.counts.Error)
		return l.wayOn(err, "--max-errors", strconv.Itoa(2*l.counts.Error))
	}
	for _, metric := range slices.Sorted(maps.Keys(l.limits.Budget)) {
		limit, spent := l.limits.Budget[metric], l.spent[metric]
		// Ten times 0.1 falls just short of 1.
		if spent >= limit*(1-1e-9) {
			err := diag.RunStopped.Errorf("stopped by --budget %s=%g: %.6g is spent", metric, limit, spent)
			return l.wayOn(err, "--budget", fmt.Sprintf("%s=%.6g", metric, 2*spent))
		}
		if meant := l.meantFor(metric); meant != "" {
			err := diag.RunStopped.Errorf("stopped because --budget %s limits nothing: the runner reports %s", metric, meant)
			err.DidYouMean = meant
			return l.wayOn(err, "--budget", fmt.Sprintf("%s=%g", meant, limit))
		}
	}
	return nil
}

func (l *ledger) wayOn(err *diag.Error, flag, value string) *diag.Error {
	err.ContinueWith = []string{flag, value}
	return err.Hintf("%d of %d trials are done and kept; continue with a new limit, such as %s %s", l.counts.Total(), len(l.done), flag, value)
}

// meantFor returns the reported metric that a budget's name is a slip for, if no trial has reported
// that name. Such a slip would otherwise lift the night's cap.
func (l *ledger) meantFor(name string) string {
	if _, reported := l.spent[name]; reported {
		return ""
	}
	for _, metric := range slices.Sorted(maps.Keys(l.spent)) {
		alike := strings.Contains(metric, name) || strings.Contains(name, metric) || diag.Nearest(name, []string{metric}) != ""
		if alike && l.limits.Budget[metric] == 0 {
			return metric
		}
	}
	return ""
}
