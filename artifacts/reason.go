package artifacts

import (
	"cmp"
	"slices"
	"strings"

	"evalctl/artifacts/diag"
)

// Reason is one thing that went wrong in a trial.
type Reason struct {
	Source string // an error's code, or a scorer's title
	Text   string // as stored, without outer white space, and never empty
}

// Reasons lists a trial's error, and then the findings of its scores that did not pass: first the
// required scorers that broke, last the advisory ones.
func Reasons(code diag.Code, message string, scores []Score) []Reason {
	var first, broken, failed, advisory []Reason
	if code != "" {
		first = []Reason{newReason(string(code), message)}
	}
	for _, s := range scores {
		switch {
		case s.OK:
		case !s.Required:
			advisory = append(advisory, s.reasons()...)
		case s.ErrorCode != "":
			broken = append(broken, s.reasons()...)
		default:
			failed = append(failed, s.reasons()...)
		}
	}
	return slices.Concat(first, broken, failed, advisory)
}

func newReason(source, text string) Reason {
	return Reason{source, cmp.Or(strings.TrimSpace(text), "did not pass")}
}

func (s Score) reasons() []Reason {
	source := ScorerTitle(s.ID, s.Required)
	if len(s.Findings) == 0 {
		return []Reason{newReason(source, s.Label)}
	}
	reasons := make([]Reason, len(s.Findings))
	for i, f := range s.Findings {
		reasons[i] = newReason(source, f.String())
	}
	return reasons
}

// ScorerTitle is a scorer's id, marked if its verdict never decides.
func ScorerTitle(id string, required bool) string {
	if required {
		return id
	}
	return id + " (advisory)"
}

// FailedCase is a case's first failure, which stands for its others so that they crowd out no case.
type FailedCase struct {
	*Failure
	Others int
}

// FailedCases sums up, by case, the failures that have one of the statuses.
func (r *Report) FailedCases(statuses ...Status) []FailedCase {
	var failed []FailedCase
	for i := range r.Failures {
		f := &r.Failures[i]
		switch n := len(failed); {
		case !slices.Contains(statuses, f.Status):
		case n > 0 && failed[n-1].ID == f.ID:
			failed[n-1].Others++
		default:
			failed = append(failed, FailedCase{Failure: f})
		}
	}
	return failed
}
