// Package score turns what a runner did into verdicts.
package score

import (
	"fmt"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/redact"
	"evalctl/jobs/internal/spec"
)

// maxFindings is the most that one built-in spells out.
const maxFindings = 50

// Status weighs the scores of a trial whose runner did not fail. It also returns the score that
// made it an error, if one did.
func Status(scores []artifacts.Score) (artifacts.Status, *artifacts.Score) {
	status := artifacts.Pass
	for i, s := range scores {
		switch {
		case !s.Required:
		case s.ErrorCode != "":
			return artifacts.Error, &scores[i]
		case !s.OK:
			status = artifacts.Fail
		}
	}
	return status, nil
}

// Broken is the score of a scorer that could not reach a verdict.
func Broken(s spec.Scorer, why string) artifacts.Score {
	score := judged(s, []string{why})
	score.Label, score.ErrorCode = string(artifacts.Error), diag.ScorerFailed
	return score
}

// judged is a pass if nothing was found, and a fail otherwise.
func judged(s spec.Scorer, findings []string) artifacts.Score {
	score := artifacts.Score{Scorer: s.Name, ID: s.ID, Required: s.Required, Label: string(artifacts.Fail), Findings: []artifacts.Finding{}}
	for _, text := range findings {
		score.Findings = append(score.Findings, artifacts.Finding{Text: text})
	}
	if len(findings) == 0 {
		score.OK, score.Score, score.Label = true, 1, string(artifacts.Pass)
	}
	return score
}

// quote shows the part of text around from, up to end. It redacts before it cuts or escapes,
// either of which would hide a secret from a later search.
func quote(r *redact.Redactor, text []byte, from, end int) string {
	const before, width = 30, 200
	start := max(0, from-before)
	stop := min(end, start+width)
	part, _ := r.Slice(text, start, stop)
	quoted := fmt.Sprintf("%q", part)
	if start > 0 {
		quoted = "…" + quoted
	}
	if stop < end {
		quoted += "…"
	}
	return quoted
}
