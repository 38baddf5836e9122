package trial

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	"evalctl/artifacts/atomicfile"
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
	Wait     Wait
}

// Wait is called when the machine lacks space or processes, as shortage says. It pauses, and reports
// whether to try again. Hold says that giving up would lose work that has been paid for.
type Wait func(ctx context.Context, shortage error, hold bool) bool

// Slot executes one trial at a time, and owns what is kept from one trial to the next. It is not
// safe for concurrent use.
type Slot struct {
	Index int

	workspaces workspaceProvider
	launcher   Launcher
	// launching is held while the launcher is in use, since other slots may close it.
	launching sync.Mutex
	machine   *machine.Machine
	shutdown  context.Context
	pause     Wait

	// releaseTurn is set while the slot's trial may execute, and alone if no other may.
	releaseTurn func()
	alone       bool
}

// NewSlot returns an idle slot, which the caller must close.
func NewSlot(config SlotConfig) *Slot {
	s := &Slot{
		Index:      config.Index,
		workspaces: workspaceProvider{workDir: config.WorkDir},
		launcher:   &exec.Supervisor{},
		machine:    config.Machine,
		shutdown:   config.Stopping,
		pause:      config.Wait,
	}
	s.machine.OnCloseIdle(s.closeIdle)
	return s
}

// Close releases what the slot kept between trials.
func (s *Slot) Close() {
	s.launching.Lock()
	defer s.launching.Unlock()
	_ = s.launcher.Close() // No command is running, so no result depends on it.
}

func (s *Slot) closeIdle() {
	if s.launching.TryLock() {
		defer s.launching.Unlock()
		_ = s.launcher.Close() // As in Close.
	}
}

// run runs a command, and tells what happened on the machine meanwhile.
func (s *Slot) run(ctx context.Context, cmd exec.Command) (exec.Result, machine.Observation, error) {
	s.launching.Lock()
	defer s.launching.Unlock()
	watch := s.machine.Watch()
	res, err := s.launcher.Run(ctx, cmd)
	return res, watch.End(res), err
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
	if alone {
		s.machine.CloseIdle()
	}
	return nil
}

func (s *Slot) endTurn() {
	if s.releaseTurn != nil {
		s.releaseTurn()
		s.releaseTurn = nil
	}
}

// wait pauses for a shortage, and reports whether to try again.
func (s *Slot) wait(ctx context.Context, shortage error, hold bool) bool {
	if s.stopping() && !hold {
		return false
	}
	if !atomicfile.IsFull(shortage) && s.machine.Idle() > 0 {
		s.machine.CloseIdle()
	}
	return s.pause(ctx, shortage, hold)
}

// awaitResources waits until there is disk space and a process can start.
func (s *Slot) awaitResources(ctx context.Context, hold bool) error {
	for {
		var shortage error
		switch {
		case s.machine.Lasts(machine.DiskFull):
			shortage = fmt.Errorf("the work directory %s is full: %w", s.workspaces.workDir, syscall.ENOSPC)
		case s.machine.Lasts(machine.ProcessLimit):
			shortage = outOfResources("no process can be started: %s", machine.ProcessLimit)
		default:
			return nil
		}
		if !s.wait(ctx, shortage, hold) {
			return shortage
		}
	}
}

// awaitMemory gives whoever else uses the memory some time to free it. What is left may be enough,
// so the wait ends in no error.
func (s *Slot) awaitMemory(ctx context.Context) {
	for s.machine.Lasts(machine.OutOfMemory) {
		if !s.wait(ctx, outOfResources("half of the memory is in use with no trial running"), false) {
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
