package queue

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
)

func TestCancelWaitsUntilTheRunHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun("r", running()).from(time.Second, canceled(), nil)
		wantCode(t, Cancel(t.Context(), run), "")
		wantElapsed(t, run, time.Second)
		if run.changes == 0 {
			t.Error("no cancel was requested")
		}
	})
}

func TestCancelSparesALaterRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopping := canceled()
		stopping.Executing = true
		run := newRun("r", running()).from(time.Nanosecond, stopping, nil).from(time.Second, waiting(), nil)
		wantCode(t, Cancel(t.Context(), run), "")
		wantElapsed(t, run, time.Second)
		if run.changes != 1 {
			t.Errorf("a cancel was requested %d times", run.changes)
		}
	})
}

func TestCancelThatWasNeverStoredSaysSo(t *testing.T) {
	run := newRun("r", running())
	run.changeErrs = []error{context.DeadlineExceeded}
	wantCode(t, Cancel(t.Context(), run), diag.JobTransient)
}

func TestCancelChangesNothingOf(t *testing.T) {
	for name, c := range map[string]struct {
		run  *fakeRun
		code diag.Code
	}{
		"a complete run":     {newRun("r", completed()), ""},
		"a dead run":         {newRun("r", dead(diag.RunStopped)), ""},
		"a canceled run":     {newRun("r", canceled()), ""},
		"a fleet's copy":     {newRun("r", abandoned()).with(fleetCopy), diag.Usage},
		"an unreachable run": {newRun("r", running()).from(0, Facts{}, outage()), diag.JobTransient},
	} {
		t.Run(name, func(t *testing.T) {
			wantCode(t, Cancel(t.Context(), c.run), c.code)
			if c.run.changes != 0 {
				t.Error("a cancel was requested")
			}
		})
	}
}

func TestRetry(t *testing.T) {
	for name, c := range map[string]struct {
		run     *fakeRun
		refusal diag.Code
	}{
		"dead":         {newRun("r", dead(diag.RunStopped)), ""},
		"canceled":     {newRun("r", canceled()), ""},
		"queued":       {newRun("r", waiting()), ""},
		"job lost":     {newRun("r", abandoned()), ""},
		"complete":     {newRun("r", completed()), diag.RunConflict},
		"running":      {newRun("r", running()), diag.RunBusy},
		"foreground":   {newRun("r", abandoned()).with(inForeground), diag.Usage},
		"fleet's copy": {newRun("r", abandoned()).with(fleetCopy), diag.Usage},
	} {
		t.Run(name, func(t *testing.T) {
			wantCode(t, Retry(t.Context(), c.run, artifacts.Acknowledgment{}, engine.LimitChange{}), c.refusal)
			if requeued := c.run.changes == 1; requeued != (c.refusal == "") {
				t.Errorf("it was queued %d times", c.run.changes)
			}
		})
	}
}

func TestRetryLooksAgainAtARunThatChanged(t *testing.T) {
	run := newRun("r", canceled())
	run.changeErrs = []error{ErrChanged}
	run.factsAfter = func(time.Duration) (Facts, error) {
		if run.changes > 0 {
			return running(), nil
		}
		return canceled(), nil
	}
	wantCode(t, Retry(t.Context(), run, artifacts.Acknowledgment{}, engine.LimitChange{}), diag.RunBusy)
}
