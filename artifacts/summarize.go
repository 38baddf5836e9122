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

// summarize sums up the run's trials. The digest covers their checksums and their retried attempts'.
func (r *Run) summarize(o scanOptions) (report *Report, trialsDigest string, err error) {
	s, err := r.newScanner(o)
	if err != nil {
		return nil, "", err
	}
	b := newReportBuilder(r.Info, o.partial)
	for found := range s.all() {
		if found.err != nil {
			return nil, "", found.err
		}
		b.add(found)
	}
	return b.finish(), digestOf(b.seals), nil
}

// reportBuilder adds up trials, in the order of the index, into a report.
type reportBuilder struct {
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

func newReportBuilder(info Info, partial bool) *reportBuilder {
	return &reportBuilder{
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

func (b *reportBuilder) add(found scanned) {
	for _, attempt := range found.attempts {
		fmt.Fprintf(b.seals, "attempt %s\n", attempt.seal)
		b.addMetrics(attempt.Execution.Metrics)
	}
	if found.trial == nil {
		b.report.Run.Retries += len(found.attempts)
		return
	}
	v := found.trial.Verdict
	fmt.Fprintf(b.seals, "trial %s\n", found.trial.seal)
	hashVerdict(b.verdicts, v)
	b.report.Run.Retries += max(len(found.attempts), v.Attempt-1)
	b.report.Run.StatusCounts.Add(v.Status)
	b.addResult(found.of, TrialResult{v.Repeat, v.Status, found.trial.Execution.DurationMS})
	b.addMetrics(found.trial.Execution.Metrics)
	b.addScores(v.Scores)
	b.addWarnings(v)
	if v.Status != Pass {
		b.report.Failures = append(b.report.Failures, b.excerpts.failure(v))
	}
}

// hashVerdict writes the bytes behind report_hash. Manifests store that hash, so a change here
// makes every earlier run look altered. Text is led by its length, and so needs no escapes.
func hashVerdict(w io.Writer, v Verdict) {
	fmt.Fprintf(w, "trial %d:%s %d %s %s\n", len(v.CaseID), v.CaseID, v.Repeat, v.Status, v.ErrorCode)
	for _, s := range v.Scores {
		score := strconv.FormatFloat(s.Score, 'g', -1, 64)
		fmt.Fprintf(w, "score %d:%s %t %t %s\n", len(s.ID), s.ID, s.OK, s.Required, score)
	}
}

func (b *reportBuilder) addResult(c Case, result TrialResult) {
	rep := b.report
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

func (b *reportBuilder) addMetrics(metrics map[string]float64) {
	sums := b.report.Stats.Metrics
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		if sum, known := sums[name]; known || len(sums) < maxMetrics {
			sums[name] = finite(sum + metrics[name])
		}
	}
}

// finite saturates a sum that overflowed, since JSON has no infinity.
func finite(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }

// addScores leaves the sum of the scores in MeanScore, for finish to divide.
func (b *reportBuilder) addScores(scores []Score) {
	for _, s := range scores {
		by := b.report.Stats.ByScorer[s.ID]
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
		b.report.Stats.ByScorer[s.ID] = by
	}
}

func (b *reportBuilder) addWarnings(v Verdict) {
	for i, w := range v.Warnings {
		if slices.ContainsFunc(v.Warnings[:i], func(seen diag.Warning) bool { return seen.Code == w.Code }) {
			continue
		}
		r := b.raised[w.Code]
		r.trials++
		if r.trials == 1 {
			r.first = fmt.Sprintf("case %q: %s", v.CaseID, cut(w.Message, maxFindingBytes))
		}
		b.raised[w.Code] = r
	}
}

func (b *reportBuilder) finish() *Report {
	rep := b.report
	rep.ReportHash = digestOf(b.verdicts)
	rep.Run.OK = !rep.Partial && rep.Run.StatusCounts.Pass == rep.Run.TrialCount
	for id, by := range rep.Stats.ByScorer {
		by.MeanScore /= float64(by.StatusCounts.Total())
		rep.Stats.ByScorer[id] = by
	}
	rep.Stats.describe(rep.Cases)
	rep.Warnings = b.warnings()
	return rep
}

func (b *reportBuilder) warnings() []diag.Warning {
	warnings := []diag.Warning{}
	for _, code := range slices.Sorted(maps.Keys(b.raised)) {
		if r := b.raised[code]; r.trials == 1 {
			warnings = append(warnings, code.Warnf("1 trial, of %s", r.first))
		} else {
			warnings = append(warnings, code.Warnf("%d trials, first of %s", r.trials, r.first))
		}
	}
	warnings = append(warnings, b.unreported()...)
	run := b.report.Run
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
func (b *reportBuilder) unreported() (warnings []diag.Warning) {
	sums := b.report.Stats.Metrics
	for _, name := range slices.Sorted(maps.Keys(b.budget)) {
		if _, reported := sums[name]; !reported && b.report.Run.StatusCounts.Total() > 0 {
			others := cut(strings.Join(slices.Sorted(maps.Keys(sums)), ", "), maxFindingBytes)
			warnings = append(warnings, diag.BudgetUnreported.Warnf(
				"no trial reported %q, so its budget limited nothing; the metrics reported: %s",
				name, cmp.Or(others, "none")))
		}
	}
	return warnings
}
