package queue

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
)

// wantFindings compares the health and the remedy of each diagnosis of a component.
func wantFindings(t *testing.T, backend *fakeBackend, component string, want ...string) {
	t.Helper()
	diagnoses, err := New(backend).Doctor(t.Context(), DoctorOptions{Component: component})
	wantCode(t, err, "")
	var got []string
	for _, d := range diagnoses {
		got = append(got, fmt.Sprintf("%s: %s", d.Health, d.Remedy))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDoctorNamesAnUnservedQueueOnce(t *testing.T) {
	backend := &fakeBackend{
		runs:    []*fakeRun{newRun("a", waiting()), newRun("b", orphaned())},
		workers: []engine.WorkerInfo{{Queues: []string{"other"}}},
	}
	wantFindings(t, backend, "workers", "warning: evalctl-worker --memory --queue default")
	backend.workers[0].Queues = []string{"other", engine.DefaultQueue}
	wantFindings(t, backend, "workers", "ok: ")
}

func TestDoctorAdvisesARetryOnlyWhereItHelps(t *testing.T) {
	backend := &fakeBackend{
		runs: []*fakeRun{
			newRun("a", dead(diag.EnvMissing)),
			newRun("b", dead(diag.RunStopped)),
			newRun("c", completed()).with(unreadable),
			newRun("d", canceled()),
		},
		rejected: []Rejected{{Path: "it's", Status: Status{State: Dead, Reason: diag.SchemaViolation.Errorf("junk")}}},
	}
	wantFindings(t, backend, "dead-jobs",
		"warning: fix the cause, then: evalctl jobs retry a --memory --acknowledge-unsandboxed-runner",
		"warning: see what can be done: evalctl status b --memory",
		"warning: upgrade",
		`warning: it belongs to no run; look at it, then: rm -r -- "it's"`)
}

func TestDoctorListsOnlySomeDeadJobs(t *testing.T) {
	backend := &fakeBackend{}
	for n := range 3 * maxListed {
		backend.runs = append(backend.runs, newRun(fmt.Sprint(n), completed()).with(unreadable))
	}
	want := append(slices.Repeat([]string{"warning: upgrade"}, maxListed), "warning: evalctl jobs list --memory")
	wantFindings(t, backend, "dead-jobs", want...)
}

func TestDoctorGoesOnAfterACheckFails(t *testing.T) {
	fail := func(context.Context, *Findings) error { return diag.Storage.Errorf("full").Hintf("make room") }
	backend := &fakeBackend{checks: []Check{{"disk", fail}}}
	wantFindings(t, backend, "", "failing: make room", "ok: ", "ok: ")
}

func TestDoctorRefusesAnUnknownComponent(t *testing.T) {
	_, err := newQueue().Doctor(t.Context(), DoctorOptions{Component: "wrokers"})
	wantCode(t, err, diag.UnknownComponent)
}
