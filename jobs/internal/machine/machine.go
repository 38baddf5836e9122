// Package machine tells whether the machine, or another trial on it, may have caused a command's
// result, and lets a trial have the machine to itself.
//
// While commands run, a [Machine] samples the free space of the work directory and the kernel's
// counts of memory kills and refused forks. It cannot tell who caused a shortage, or whom it hurt.
// So every command that overlapped one is told, and the caller finds out by executing it again.
package machine

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Machine is what the slots of one process share. It is safe for concurrent use.
type Machine struct {
	workDir string
	// access is held in part by each trial that executes, and whole by one that is alone.
	access *semaphore.Weighted

	mu       sync.Mutex
	kernel   kernel
	sampling bool // a timer is set for the next sample
	running  int  // commands
	lastEnd  time.Time
	lastSeen map[Cause]time.Time
	// present has the shortages that were seen, and not found to be over since.
	present     map[Cause]bool
	stalled     time.Duration // see kernel.stalled
	idleClosers []func()
}

// New returns the machine whose trials have their workspaces in workDir.
func New(workDir string) *Machine {
	return &Machine{
		workDir:  workDir,
		access:   semaphore.NewWeighted(math.MaxInt64),
		lastEnd:  time.Now(),
		lastSeen: map[Cause]time.Time{},
		present:  map[Cause]bool{},
	}
}

// Acquire waits until a trial may execute: beside others, or alone. Requests are served in order,
// so no new trial starts while one waits to be alone. Ctx matters only if there is a wait.
func (m *Machine) Acquire(ctx context.Context, alone bool) (release func(), err error) {
	weight := int64(1)
	if alone {
		weight = math.MaxInt64
	}
	release = func() { m.access.Release(weight) }
	if m.access.TryAcquire(weight) {
		return release, nil
	}
	if err := m.access.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return release, nil
}

// AwaitShared waits until no trial is alone or waits to be, or ctx ends.
func (m *Machine) AwaitShared(ctx context.Context) {
	release, err := m.Acquire(ctx, false)
	if err == nil {
		release()
	}
}

// OnCloseIdle registers a function that ends a slot's own processes if it has no command running.
func (m *Machine) OnCloseIdle(closeIdle func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.idleClosers = append(m.idleClosers, closeIdle)
}

// CloseIdle ends the processes that slots keep between commands. Under a tight limit, their threads
// and memory may be what a trial lacks.
func (m *Machine) CloseIdle() {
	m.mu.Lock()
	closers := m.idleClosers
	m.mu.Unlock()
	for _, closeIdle := range closers {
		closeIdle()
	}
}

// Idle is how long no command has been running. A shortage that outlasts the commands by much is
// none of theirs.
func (m *Machine) Idle() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running > 0 {
		return 0
	}
	return time.Since(m.lastEnd)
}
