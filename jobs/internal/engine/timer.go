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
