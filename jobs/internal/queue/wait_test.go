package queue

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"evalctl/artifacts/diag"
)

func TestWaitEndsWithWhyTheRunStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun("r", waiting()).from(time.Minute, running(), nil).from(time.Hour, dead(diag.RunStopped), nil)
		run.fetchErr = diag.RunCorrupt.Errorf("a part of the run is lost")
		dir, report, err := Wait(t.Context(), run, WaitOptions{})
		wantCode(t, err, diag.RunStopped)
		wantElapsed(t, run, time.Hour)
		if dir == nil || report != nil {
			t.Errorf("got the directory %v and the report %v", dir, report)
		}
		if perSecond := float64(run.polls) / time.Hour.Seconds(); perSecond > 5.1 {
			t.Errorf("it polled %.1f times a second", perSecond)
		}
	})
}

func TestWaitOutlastsADeadWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun("r", orphaned())
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		warnings := 0
		_, _, err := Wait(ctx, run, WaitOptions{NoWorker: func(Status) { warnings++ }})
		if !errors.Is(err, context.DeadlineExceeded) || warnings != 1 {
			t.Errorf("got %v after %d warnings", err, warnings)
		}
	})
}

func TestWaitDoesNotWarnOfAServedQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun("r", waiting()).from(time.Minute, canceled(), nil)
		run.served = true
		_, _, err := Wait(t.Context(), run, WaitOptions{NoWorker: func(Status) { t.Error("it warned") }})
		wantCode(t, err, diag.JobCanceled)
	})
}

func TestWaitOutlastsShortOutages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun("r", running()).
			from(10*time.Second, Facts{}, outage()).from(60*time.Second, running(), nil).
			from(70*time.Second, Facts{}, outage()).from(120*time.Second, canceled(), nil)
		_, _, err := Wait(t.Context(), run, WaitOptions{})
		wantCode(t, err, diag.JobCanceled)
		wantElapsed(t, run, 120*time.Second)
	})
}

func TestWaitGivesUpOnALongOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun("r", running()).from(time.Minute, Facts{}, outage())
		_, _, err := Wait(t.Context(), run, WaitOptions{})
		wantCode(t, err, diag.JobTransient)
		wantElapsed(t, run, time.Minute+outageTimeout)
	})
}

func TestWaitFailsAtOnceOnARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun("r", running()).from(time.Second, Facts{}, diag.Storage.Errorf("refused"))
		_, _, err := Wait(t.Context(), run, WaitOptions{})
		wantCode(t, err, diag.Storage)
		wantElapsed(t, run, time.Second)
	})
}

func TestFollowLooksOnceMoreAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newRun("r", running()).from(time.Minute, completed(), nil)
		var lastLook time.Duration
		err := Follow(t.Context(), run, func() error {
			lastLook = time.Since(run.made)
			return nil
		})
		if err != nil || lastLook < time.Minute {
			t.Errorf("got %v, with the last look after %s", err, lastLook)
		}
	})
}
