package trial

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"evalctl/artifacts/diag"
	"evalctl/exec"
	"evalctl/jobs/internal/machine"
)

// signalLag is how much later than a command this process may get the same shutdown signal.
const signalLag = 500 * time.Millisecond

// SlotConfig describes a [Slot].
type SlotConfig struct {
	// Index numbers the slots of one process, from 0.
	Index int
	// WorkDir is where the slot makes its workspaces.
	WorkDir string
	// Machine is shared by the slots of one process.
	Machine *machine.Machine
	// Stopping ends when the harness begins to shut down.
	Stopping context.Context
	// Wait is called when the machine lacks space or processes. It pauses, and reports whether to try
	// again. Hold says that giving up would lose work that has been paid for.
	Wait func(ctx context.Context, hold bool) bool
}

// Slot executes one trial at a time, and owns what is kept from one trial to the next. It is not
// safe for concurrent use.
type Slot struct {
	Index int

	workspaces workspaceProvider
	launcher   Launcher
	machine    *machine.Machine
	shutdown   context.Context
	pause      func(ctx context.Context, hold bool) bool

	// releaseTurn is set while the slot's trial may execute, and alone if no other may.
	releaseTurn func()
	alone       bool
}

// NewSlot returns an idle slot, which the caller must close.
func NewSlot(config SlotConfig) *Slot {
	return &Slot{
		Index:      config.Index,
		workspaces: workspaceProvider{workDir: config.WorkDir},
		launcher:   &exec.Supervisor{},
		machine:    config.Machine,
		shutdown:   config.Stopping,
		pause:      config.Wait,
	}
}

// Close releases what the slot kept between trials.
func (s *Slot) Close() {
	_ = s.launcher.Close() // No command is running, so no result depends on it.
}

// takeTurn waits until the slot may execute, alone or beside others. A shutdown ends the wait, unless
// the slot has work to finish within the grace period.
func (s *Slot) takeTurn(ctx context.Context, alone, finishing bool) error {
	if s.releaseTurn != nil && s.alone == alone {
		return nil
	}
	s.endTurn()
	if !finishing {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		stopWatching := context.AfterFunc(s.shutdown, cancel)
		defer stopWatching()
	}
	release, err := s.machine.Acquire(ctx, alone)
	if err != nil {
		return ErrShutdown
	}
	s.releaseTurn, s.alone = release, alone
	return nil
}

func (s *Slot) endTurn() {
	if s.releaseTurn != nil {
		s.releaseTurn()
		s.releaseTurn = nil
	}
}

// wait pauses for lack of space or processes, and reports whether to try again.
func (s *Slot) wait(ctx context.Context, hold bool) bool {
	return (hold || !s.stopping()) && s.pause(ctx, hold)
}

// awaitResources waits until there is disk space and a process can start.
func (s *Slot) awaitResources(ctx context.Context, hold bool) error {
	for s.machine.Lasts(machine.DiskFull) {
		if !s.wait(ctx, hold) {
			return fmt.Errorf("the disk of the work directory %s is full: %w", s.workspaces.workDir, syscall.ENOSPC)
		}
	}
	for s.machine.Lasts(machine.ProcessLimit) {
		if !s.wait(ctx, hold) {
			return outOfResources("no process can be started: %s", machine.ProcessLimit)
		}
	}
	return nil
}

// awaitMemory gives whoever else uses the memory some time to free it. What is left may be enough,
// so the wait ends in no error.
func (s *Slot) awaitMemory(ctx context.Context) {
	for s.machine.Lasts(machine.OutOfMemory) {
		if !s.wait(ctx, false) {
			return
		}
	}
}

func outOfResources(format string, args ...any) error {
	return diag.JobTransient.Errorf(format, args...).
		Hintf("raise the limits on processes and memory, or execute fewer trials at once")
}

// stopping reports whether the harness has begun to shut down.
func (s *Slot) stopping() bool { return s.shutdown.Err() != nil }

// stoppingSoon reports whether a shutdown begins, or ctx ends, within [signalLag].
func (s *Slot) stoppingSoon(ctx context.Context) bool {
	select {
	case <-s.shutdown.Done():
		return true
	case <-ctx.Done():
		return true
	case <-time.After(signalLag):
		return false
	}
}
