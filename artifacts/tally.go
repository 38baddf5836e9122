package artifacts

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"evalctl/artifacts/diag"
)

// maxMetrics bounds the names summed, since a runner may invent new ones in every trial.
const maxMetrics = 1000

type tallyOptions struct {
	verify  bool // check every file of a trial, not only its records
	partial bool // leave out missing and torn trials
}

// tally sums up the run's trials. The digest covers their checksums and their retried attempts'.
func (r *Run) tally(o tallyOptions) (report *Report, trialsDigest string, err error) {
	s, err := r.newScanner(o)
	if err != nil {
		return nil, "", err
	}
	t := newTally(r.Info, o.partial)
	for found := range s.all() {
		if found.err != nil {
			return nil, "", found.err
		}
		t.add(found)
	}
	return t.finish(), digestOf(t.seals), nil
}

// tally is a report in the making. It takes trials in the order of the index.
type tally struct {
	report          *Report
	verdicts, seals hash.Hash
	excerpts        excerpter
	raised          map[diag.Code]raised
	budget          map[string]float64
}

// raised is a warning across trials.
type raised struct {
	trials int
	first  string
}

func newTally(info Info, partial bool) *tally {
	return &tally{
		report: &Report{
			RunID:      info.RunID,
			Suite:      info.Suite.Name,
			Runner:     cmp.Or(info.Runner.Name, info.Runner.Command, strings.Join(info.Runner.Argv, " ")),
			CreatedTS:  info.CreatedTS,
			Provenance: info.Provenance,
			Partial:    partial,
			Run:        Summary{CaseCount: info.CaseCount, TrialCount: info.TrialCount()},
			Cases:      make([]CaseResult, 0, info.CaseCount),
			Failures:   []Failure{},
			Stats:      Stats{ByScorer: map[string]ScorerStats{}, Metrics: map[string]float64{}},
		},
		verdicts: sha256.New(),
		seals:    sha256.New(),
		raised:   map[diag.Code]raised{},
		budget:   info.Parameters.Budget,
	}
}

func (t *tally) add(found scanned) {
	for _, attempt := range found.attempts {
		fmt.Fprintf(t.seals, "attempt %s\n", attempt.seal)
		t.addMetrics(attempt.Execution.Metrics)
	}
	if found.trial == nil {
		t.report.Run.Retries += len(found.attempts)
		return
	}
	v := found.trial.Verdict
	fmt.Fprintf(t.seals, "trial %s\n", found.trial.seal)
	hashVerdict(t.verdicts, v)
	t.report.Run.Retries += max(len(found.attempts), v.Attempt-1)
	t.report.Run.StatusCounts.Add(v.Status)
	t.addResult(found.of, TrialResult{v.Repeat, v.Status, found.trial.Execution.DurationMS})
	t.addMetrics(found.trial.Execution.Metrics)
	t.addScores(v.Scores)
	t.addWarnings(v)
	if v.Status != Pass {
		t.report.Failures = append(t.report.Failures, t.excerpts.failure(v))
	}
}

// hashVerdict writes the bytes behind report_hash. Manifests store that hash, so a change here
// makes every earlier run look altered. Text is led by its length, and so needs no escapes.
func hashVerdict(w io.Writer, v Verdict) {
	fmt.Fprintf(w, "trial %d:%s %d %s %s\n", len(v.CaseID), v.CaseID, v.Repeat, v.Status, v.ErrorCode)
	for _, s := range v.Scores {
		fmt.Fprintf(w, "score %d:%s %t %t %s\n", len(s.ID), s.ID, s.OK, s.Required, strconv.FormatFloat(s.Score, 'g', -1, 64))
	}
}

func (t *tally) addResult(c Case, result TrialResult) {
	rep := t.report
	if n := len(rep.Cases); n == 0 || rep.Cases[n-1].ID != c.ID {
		rep.Cases = append(rep.Cases, CaseResult{Case: c, Status: Pass})
	}
	last := &rep.Cases[len(rep.Cases)-1]
	last.Results = append(last.Results, result)
	last.Trials++
	if result.Status == Pass {
		last.Passes++
	} else if last.Status != Error {
		last.Status = result.Status
	}
	last.OK = last.Status == Pass
}

func (t *tally) addMetrics(metrics map[string]float64) {
	sums := t.report.Stats.Metrics
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		if sum, known := sums[name]; known || len(sums) < maxMetrics {
			sums[name] = finite(sum + metrics[name])
		}
	}
}

// finite saturates a sum that overflowed, since JSON has no infinity.
func finite(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }

// addScores leaves the sum of the scores in MeanScore, for finish to divide.
func (t *tally) addScores(scores []Score) {
	for _, s := range scores {
		by := t.report.Stats.ByScorer[s.ID]
		by.Required = by.Required || s.Required
		switch {
		case s.ErrorCode != "":
			by.StatusCounts.Error++
		case s.OK:
			by.StatusCounts.Pass++
		default:
			by.StatusCounts.Fail++
		}
		by.MeanScore = finite(by.MeanScore + s.Score)
		t.report.Stats.ByScorer[s.ID] = by
	}
}

func (t *tally) addWarnings(v Verdict) {
	for i, w := range v.Warnings {
		if slices.ContainsFunc(v.Warnings[:i], func(seen diag.Warning) bool { return seen.Code == w.Code }) {
			continue
		}
		r := t.raised[w.Code]
		if r.trials++; r.trials == 1 {
			r.first = fmt.Sprintf("case %q: %s", v.CaseID, cut(w.Message, maxFindingBytes))
		}
		t.raised[w.Code] = r
	}
}

func (t *tally) finish() *Report {
	rep := t.report
	rep.ReportHash = digestOf(t.verdicts)
	rep.Run.OK = !rep.Partial && rep.Run.StatusCounts.Pass == rep.Run.TrialCount
	for id, by := range rep.Stats.ByScorer {
		by.MeanScore /= float64(by.StatusCounts.Total())
		rep.Stats.ByScorer[id] = by
	}
	rep.Stats.describe(rep.Cases)
	rep.Warnings = t.warnings()
	return rep
}

func (t *tally) warnings() []diag.Warning {
	warnings := []diag.Warning{}
	for _, code := range slices.Sorted(maps.Keys(t.raised)) {
		if r := t.raised[code]; r.trials == 1 {
			warnings = append(warnings, code.Warnf("1 trial, of %s", r.first))
		} else {
			warnings = append(warnings, code.Warnf("%d trials, first of %s", r.trials, r.first))
		}
	}
	warnings = append(warnings, t.unreported()...)
	run := t.report.Run
	var gaps []string
	if n := run.StatusCounts.Error; n > 0 {
		gaps = append(gaps, fmt.Sprintf("%d of %d trials errored", n, run.TrialCount))
	}
	if n := run.TrialCount - run.StatusCounts.Total(); n > 0 {
		gaps = append(gaps, fmt.Sprintf("%d of %d trials are not finished", n, run.TrialCount))
	}
	if len(gaps) > 0 {
		warnings = append(warnings, diag.PartialRun.Warnf("%s", strings.Join(gaps, "; ")))
	}
	return warnings
}

// unreported warns of each budget that could never have stopped the run.
func (t *tally) unreported() (warnings []diag.Warning) {
	sums := t.report.Stats.Metrics
	for _, name := range slices.Sorted(maps.Keys(t.budget)) {
		if _, reported := sums[name]; !reported && t.report.Run.StatusCounts.Total() > 0 {
			others := cut(strings.Join(slices.Sorted(maps.Keys(sums)), ", "), maxFindingBytes)
			warnings = append(warnings, diag.BudgetUnreported.Warnf(
				"no trial reported %q, so its budget limited nothing; the metrics reported: %s", name, cmp.Or(others, "none")))
		}
	}
	return warnings
}
