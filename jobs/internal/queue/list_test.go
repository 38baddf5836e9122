package queue

import (
	"testing"

	"evalctl/artifacts/diag"
)

func TestLatestIsTheCallersNewest(t *testing.T) {
	q := newQueue(
		newRun("old", completed()).with(createdAt(1)),
		newRun("theirs", completed()).with(createdAt(4)).with(ofAnotherUser),
		newRun("new", waiting()).with(createdAt(3)),
		newRun("damaged", completed()).with(createdAt(2)).with(unreadable),
	)
	run, err := q.Open(t.Context(), Latest)
	if err != nil || run.Header().RunID != "new" {
		t.Errorf("got %+v, %v", run, err)
	}
}

func TestLatestNeverFallsBackToAnOlderRun(t *testing.T) {
	q := newQueue(
		newRun("old", completed()).with(createdAt(1)),
		newRun("new", completed()).with(createdAt(2)).with(unreadable),
	)
	_, err := q.Open(t.Context(), Latest)
	wantCode(t, err, diag.FormatNewer)
}

func TestLatestWithoutOwnRuns(t *testing.T) {
	_, err := newQueue(newRun("theirs", completed()).with(ofAnotherUser)).Open(t.Context(), Latest)
	wantCode(t, err, diag.RunNotFound)
}

func TestListOrder(t *testing.T) {
	backend := &fakeBackend{
		runs: []*fakeRun{
			newRun("old", completed()).with(createdAt(1)),
			newRun("damaged", completed()).with(createdAt(9)).with(unreadable),
			newRun("pruned", completed()).from(0, Facts{}, diag.RunNotFound.Errorf("gone")),
			newRun("b", waiting()).with(createdAt(2)).with(ofAnotherUser),
			newRun("a", waiting()).with(createdAt(2)),
		},
		rejected: []Rejected{{Status: Status{RunID: "junk", State: Dead}}},
	}
	list, err := New(backend).List(t.Context())
	wantCode(t, err, "")
	wantIDs(t, list, "a b old damaged junk")
}

func TestListHidesNoRunInAnOutage(t *testing.T) {
	_, err := newQueue(newRun("a", waiting()), newRun("b", waiting()).from(0, Facts{}, outage())).List(t.Context())
	wantCode(t, err, diag.JobTransient)
}
