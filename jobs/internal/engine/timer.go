package engine

import (
	"context"
	"sync"
	"time"
)

// Sleep waits for d, and returns false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Every calls f each period until stop is called. Stop waits for a call of f that is under way,
// and can be called more than once.
func Every(period time.Duration, f func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for Sleep(ctx, period) {
			f()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// Signal wakes a goroutine. Signals that it has not yet received merge into one.
type Signal chan struct{}

// NewSignal returns a Signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
