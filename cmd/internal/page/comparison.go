package page

import (
	"io"
	"time"

	"evalctl/artifacts"
)

// Comparison writes the page of c, which compares the reports base and next.
func Comparison(w io.Writer, c *artifacts.Comparison, base, next *artifacts.Report) error {
	before, after := outcomesByID(base), outcomesByID(next)
	pairs := func(ids []string) []pair {
		list := make([]pair, len(ids))
		for i, id := range ids {
			list[i] = pair{ID: id, Base: before[id], New: after[id]}
		}
		return list
	}
	return document{
		title:   c.New.RunID + " against " + c.Base.RunID,
		summary: c.Sentence,
		scripts: []string{"pairs.js", "comparison.js"},
		data: comparisonData{
			Comparison: c,
			Base:       side{c.Base, base.Suite, base.CreatedTS, base.Provenance, base.Partial},
			New:        side{c.New, next.Suite, next.CreatedTS, next.Provenance, next.Partial},
			Regressed:  pairs(c.Regressed),
			Fixed:      pairs(c.Fixed),
			Unmatched:  pairs(c.Unmatched),
			Changed:    pairs(c.Changed),
		},
	}.write(w)
}

// comparisonData is the comparison's JSON, with what the reports know of its runs and cases.
type comparisonData struct {
	*artifacts.Comparison
	Base      side   `json:"base"`
	New       side   `json:"new"`
	Regressed []pair `json:"regressed"`
	Fixed     []pair `json:"fixed"`
	Unmatched []pair `json:"unmatched"`
	Changed   []pair `json:"changed"`
}

type side struct {
	artifacts.Side
	Suite      string               `json:"suite"`
	CreatedTS  time.Time            `json:"created_ts"`
	Provenance artifacts.Provenance `json:"provenance"`
	Partial    bool                 `json:"partial"`
}

// pair is a case in both runs. A nil side lacks it.
type pair struct {
	ID   string   `json:"id"`
	Base *outcome `json:"base,omitempty"`
	New  *outcome `json:"new,omitempty"`
}

// outcome is how a case did in one run.
type outcome struct {
	Status  artifacts.Status `json:"status"`
	Passes  int              `json:"passes"`
	Trials  int              `json:"trials"`
	Failure *failure         `json:"failure,omitempty"` // the first with the case's status
}

func outcomesByID(rep *artifacts.Report) map[string]*outcome {
	outcomes := make(map[string]*outcome, len(rep.Cases))
	for _, c := range rep.Cases {
		outcomes[c.ID] = &outcome{Status: c.Status, Passes: c.Passes, Trials: c.Trials}
	}
	for _, f := range rep.Failures {
		if o := outcomes[f.ID]; o.Failure == nil && o.Status == f.Status {
			o.Failure = new(newFailure(f))
		}
	}
	return outcomes
}
