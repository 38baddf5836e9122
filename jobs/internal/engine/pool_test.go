package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"evalctl/artifacts"
	"evalctl/jobs/internal/event"
)

// fakeSource hands out its leases in order, and then ends with err.
type fakeSource struct {
	leases []*fakeLease
	taken  int
	err    error
}

func newFakeSource(durations ...time.Duration) *fakeSource {
	src := &fakeSource{err: ErrNoMoreTasks}
	for _, duration := range durations {
		lease := newFakeLease(artifacts.Pass)
		lease.duration = duration
		src.leases = append(src.leases, lease)
	}
	return src
}

func (s *fakeSource) Next(ctx context.Context) (*Task, error) {
	if ctx.Err() != nil {
		return nil, ErrNoMoreTasks
	}
	if s.taken == len(s.leases) {
		return nil, s.err
	}
	s.taken++
	return s.leases[s.taken-1].task(event.Log{}), nil
}

const (
	callsOfFinished = "execute commit(final=true) finish"
	callsOfCutOff   = "execute stop(E_RUN_INTERRUPTED) release(delay=0s, errors=0)"
)

func TestPoolKeepsItsSlotsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := newFakeSource(3*time.Minute, time.Minute, time.Minute, time.Minute)
		pool := testPool(WorkerOptions{Slots: 2})
		start := time.Now()
		if err := pool.Serve(t.Context(), src); err != nil {
			t.Fatal(err)
		}
		wantElapsed(t, start, 3*time.Minute)
		if counts := pool.finishedCounts(); counts.Pass != 4 || pool.Busy() != 0 {
			t.Errorf("%+v have finished, and %d are running", counts, pool.Busy())
		}
	})
}

func TestShutdownGivesRunningTrialsTheGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, log := newFakeSource(2*time.Minute, time.Hour, time.Second), &memoryLog{}
		pool := testPool(WorkerOptions{Slots: 2, Grace: 5 * time.Minute})
		pool.Log = log.log()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		if err := pool.Serve(ctx, src); err != nil {
			t.Fatal(err)
		}
		wantElapsed(t, start, 6*time.Minute)
		src.leases[0].wantCalls(t, callsOfFinished)
		src.leases[1].wantCalls(t, callsOfCutOff)
		src.leases[2].wantCalls(t, "")
		log.wantEvents(t, event.WorkerDrain)
	})
}

func TestShutdownEndsWithTheLastTrial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := testPool(WorkerOptions{Slots: 1, Grace: time.Hour})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		if err := pool.Serve(ctx, newFakeSource(2*time.Minute)); err != nil {
			t.Fatal(err)
		}
		wantElapsed(t, start, 2*time.Minute)
	})
}

func TestAbortEndsTheGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, abort := newFakeSource(time.Hour), make(chan struct{})
		pool := testPool(WorkerOptions{Slots: 1, Grace: time.Hour, Abort: abort})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		time.AfterFunc(2*time.Minute, func() { close(abort) })
		start := time.Now()
		if err := pool.Serve(ctx, src); err != nil {
			t.Fatal(err)
		}
		wantElapsed(t, start, 2*time.Minute)
		src.leases[0].wantCalls(t, callsOfCutOff)
	})
}

func TestFailingSourceShutsThePoolDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := newFakeSource(time.Minute, time.Hour)
		src.err = errors.New("the spool is unsafe")
		pool := testPool(WorkerOptions{Slots: 3, Grace: 2 * time.Minute})
		if err := pool.Serve(t.Context(), src); !errors.Is(err, src.err) {
			t.Errorf("got %v", err)
		}
		src.leases[0].wantCalls(t, callsOfFinished)
		src.leases[1].wantCalls(t, callsOfCutOff)
	})
}
