package trial

import (
	"context"
	"time"

	"evalctl/exec"
)

// signalLag is how much later than a command this process may get the same shutdown signal.
const signalLag = 500 * time.Millisecond

// SlotConfig describes a [Slot].
type SlotConfig struct {
	// Index numbers the slots of one process, from 0.
	Index int
	// WorkDir is where the slot makes its workspaces.
	WorkDir string
	// Stopping is closed when the harness begins to shut down.
	Stopping <-chan struct{}
	// OnFull, if set, is called when a result cannot be stored for lack of space. If it returns
	// true, the write is tried again.
	OnFull func(context.Context) bool
}

// Slot executes one trial at a time, and owns what is kept from one trial to the next. It is not
// safe for concurrent use.
type Slot struct {
	Index int

	workspaces workspaceProvider
	launcher   Launcher
	shutdown   <-chan struct{}
	onFull     func(context.Context) bool
}

// NewSlot returns an idle slot, which the caller must close.
func NewSlot(config SlotConfig) *Slot {
	return &Slot{
		Index:      config.Index,
		workspaces: workspaceProvider{workDir: config.WorkDir},
		launcher:   &exec.Supervisor{},
		shutdown:   config.Stopping,
		onFull:     config.OnFull,
	}
}

// Close releases what the slot kept between trials.
func (s *Slot) Close() {
	_ = s.launcher.Close() // No command is running, so no result depends on it.
}

// stopping reports whether the harness has begun to shut down.
func (s *Slot) stopping() bool {
	select {
	case <-s.shutdown:
		return true
	default:
		return false
	}
}

// stoppingSoon reports whether a shutdown begins, or ctx ends, within [signalLag].
func (s *Slot) stoppingSoon(ctx context.Context) bool {
	select {
	case <-s.shutdown:
		return true
	case <-ctx.Done():
		return true
	case <-time.After(signalLag):
		return false
	}
}
