package local

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"evalctl/jobs/internal/trial"
)

// wantDue takes every trial that is due.
func wantDue(t *testing.T, p *pending, want ...trial.Key) {
	t.Helper()
	var got []trial.Key
	for {
		next, ok := p.take()
		if !ok {
			break
		}
		got = append(got, next.key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPendingContinuesWhereTheRunStopped(t *testing.T) {
	p := newPending(2, 4)
	p.done[0], p.done[3] = true, true
	p.retried[2] = 2
	wantDue(t, p, trial.Key{Case: 1, Repeat: 1, Attempt: 1}, trial.Key{Case: 0, Repeat: 2, Attempt: 3})
}

func TestReleasedTrialsComeBackWhenDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late, early := trial.Key{Case: 7}, trial.Key{Case: 8}
		p := newPending(1, 1)
		p.release(pendingTrial{key: late, due: time.Now().Add(time.Minute)})
		p.release(pendingTrial{key: early, due: time.Now().Add(time.Second)})
		wantDue(t, p, trial.Key{Repeat: 1, Attempt: 1})
		time.Sleep(time.Second)
		wantDue(t, p, early)
		time.Sleep(time.Minute)
		wantDue(t, p, late)
	})
}
