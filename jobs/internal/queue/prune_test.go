package queue

import (
	"slices"
	"strings"
	"testing"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

func TestPruneChooses(t *testing.T) {
	for name, c := range map[string]struct {
		options PruneOptions
		want    string
	}{
		"old runs":       {PruneOptions{OlderThan: time.Hour, Delete: true}, "old"},
		"a clock behind": {PruneOptions{Delete: true}, "future old"},
		"unfinished":     {PruneOptions{OlderThan: time.Hour, Unfinished: true, Delete: true}, "abandoned canceled dead old"},
		"only a list":    {PruneOptions{OlderThan: time.Hour}, "old"},
	} {
		t.Run(name, func(t *testing.T) {
			backend := &fakeBackend{runs: []*fakeRun{
				newRun("old", completed()),
				newRun("future", Facts{Complete: true, Changed: time.Now().Add(time.Minute)}),
				newRun("abandoned", abandoned()),
				newRun("canceled", canceled()),
				newRun("dead", dead(diag.RunStopped)),
				newRun("orphaned", orphaned()),
				newRun("queued", waiting()),
				newRun("running", running()),
				newRun("theirs", completed()).with(ofAnotherUser),
				newRun("unreadable", completed()).with(unreadable),
			}}
			pruned, err := New(backend).Prune(t.Context(), c.options)
			wantCode(t, err, "")
			wantIDs(t, pruned, c.want)
			for _, run := range backend.runs {
				chosen := slices.Contains(strings.Fields(c.want), run.header.RunID)
				if removed := run.changes > 0; removed != (chosen && c.options.Delete) {
					t.Errorf("%s was removed: %t", run.header.RunID, removed)
				}
			}
			if swept := backend.sweeps > 0; swept != c.options.Delete {
				t.Errorf("swept: %t", swept)
			}
		})
	}
}

func TestPruneSparesARunThatWasRetriedMeanwhile(t *testing.T) {
	retried := newRun("a", canceled())
	retried.changeErrs = []error{ErrChanged}
	pruned, err := newQueue(retried, newRun("b", canceled())).Prune(t.Context(), PruneOptions{Unfinished: true, Delete: true})
	wantCode(t, err, "")
	wantIDs(t, pruned, "b")
}

func TestFailedPruneTellsWhatItRemoved(t *testing.T) {
	stuck := newRun("b", completed())
	stuck.changeErrs = []error{outage()}
	pruned, err := newQueue(newRun("a", completed()), stuck).Prune(t.Context(), PruneOptions{Delete: true})
	wantCode(t, err, diag.JobTransient)
	wantIDs(t, pruned, "a")
}

func TestPruneLeavesTheOriginOfAnUnfinishedRun(t *testing.T) {
	from := func(id, digest string) func(*Header) {
		return func(h *Header) { h.Origin = &artifacts.Origin{RunID: id, Digest: digest} }
	}
	origin := func(id string) *fakeRun {
		return newRun(id, completed()).with(func(h *Header) { h.Digest = "digest of " + id })
	}
	q := newQueue(
		origin("a"), newRun("of-a", running()).with(from("a", "digest of a")),
		origin("b"), newRun("of-b", abandoned()).with(from("b", "")),
		origin("c"), newRun("of-c", completed()).with(from("c", "digest of c")),
		origin("d"), newRun("of-d", running()).with(from("d", "digest of an earlier d")),
		origin("e"), newRun("of-e", abandoned()).with(from("e", "digest of e")).with(ofAnotherUser),
	)
	pruned, err := q.Prune(t.Context(), PruneOptions{})
	wantCode(t, err, "")
	wantIDs(t, pruned, "c d of-c")
	pruned, err = q.Prune(t.Context(), PruneOptions{Unfinished: true})
	wantCode(t, err, "")
	wantIDs(t, pruned, "b c d of-b of-c")
}
