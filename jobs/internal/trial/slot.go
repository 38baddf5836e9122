package trial

import (
	"context"

	"evalctl/exec"
)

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

	config     SlotConfig
	supervisor exec.Supervisor
}

// NewSlot returns an idle slot, which the caller must close.
func NewSlot(config SlotConfig) *Slot {
	return &Slot{Index: config.Index, config: config}
}

// Close releases what the slot kept between trials.
func (s *Slot) Close() {
	_ = s.supervisor.Close() // No command is running, so no result depends on it.
}
