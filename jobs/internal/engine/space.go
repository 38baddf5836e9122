package engine

import (
	"context"
	"time"

	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/event"
)

const (
	// leastFree holds whatever MinFreeDisk is: with less, a trial would be paid for and lost.
	leastFree   = 1 << 20
	spacePeriod = 500 * time.Millisecond
)

// AwaitSpace waits until a trial has room to start. It returns false if ctx ended.
func (p *Pool) AwaitSpace(ctx context.Context) bool {
	for !p.HasSpace() {
		if !Sleep(ctx, spacePeriod) {
			return false
		}
	}
	return ctx.Err() == nil
}

// AwaitRoom is for a result whose write found the disk full. It returns true when the write is
// worth repeating, which takes less space than to start a trial.
func (p *Pool) AwaitRoom(ctx context.Context) bool {
	p.HasSpace() // to log the pause
	return p.patient() && Sleep(ctx, spacePeriod)
}

// HasSpace reports whether a trial has room to start, and logs when that changes.
func (p *Pool) HasSpace() bool {
	if !p.patient() {
		return true
	}
	need := max(p.MinFreeDisk, leastFree)
	for _, dir := range []string{p.StateDir, p.WorkDir} {
		if free, err := atomicfile.FreeSpace(dir); err == nil && free < need {
			if p.setPaused(true) {
				p.Log.Event(event.WorkerPause).Str("code", string(diag.Storage)).Str("dir", dir).
					Int64("free_bytes", free).Int64("min_free_bytes", need).Send()
			}
			return false
		}
	}
	if p.setPaused(false) {
		p.Log.Event(event.WorkerResume).Send()
	}
	return true
}

// setPaused reports whether that is a change.
func (p *Pool) setPaused(paused bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.paused
	p.paused = paused
	return was != paused
}

// Sleep waits for d, and returns false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Backoff is the pause after the nth failure in a row: a second, doubling up to a minute.
func Backoff(n int) time.Duration { return min(time.Minute, time.Second<<min(n-1, 6)) }
