// Package machine tells whether the machine, or another trial on it, may have caused a command's
// result.
//
// While commands run, a [Monitor] samples the free space of the work directory and the kernel's
// counts of memory kills and refused forks. It cannot tell who caused a shortage, or whom it hurt.
// So every command that overlapped one is told, and the caller finds out by executing it again.
package machine

import (
	"sync"
	"time"
)

// sampleInterval holds while the disk has room. With little, its space alone is sampled more often.
const sampleInterval = 50 * time.Millisecond

// Monitor watches the machine for the slots of one process. It is safe for concurrent use.
type Monitor struct {
	mu        sync.Mutex
	disk      disk
	kernel    kernel
	lastRound time.Time // of sampling everything
	sampling  bool      // a timer is set for the next sample
	running   int       // commands
	lastEnd   time.Time
	lastSeen  map[Cause]time.Time
	// present has the shortages that were seen, and not found to be over since.
	present map[Cause]bool
	stalled time.Duration // see kernel.stalled
}

// NewMonitor returns a monitor for trials that have their workspaces in workDir.
func NewMonitor(workDir string) *Monitor {
	return &Monitor{
		disk: disk{dir: workDir}, lastEnd: time.Now(), lastSeen: map[Cause]time.Time{}, present: map[Cause]bool{},
	}
}

// Idle is how long no command has been running. A shortage that outlasts the commands by much is
// none of theirs.
func (m *Monitor) Idle() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running > 0 {
		return 0
	}
	return time.Since(m.lastEnd)
}

// Note records a shortage that evalctl itself ran into, for the commands that are running.
func (m *Monitor) Note(cause Cause) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.set(cause, true)
}

// Persists reports whether a shortage that was seen is still there. It costs nothing if none was.
func (m *Monitor) Persists(cause Cause) bool {
	if cause == HomeFull {
		return homeIsFull()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.present[cause] {
		return false
	}
	switch cause {
	case DiskFull:
		m.sampleDisk()
	case ProcessLimit:
		m.set(cause, m.kernel.atProcessLimit())
	case OutOfMemory:
		m.present[cause] = m.kernel.memoryHalfUsed() // This alone has hurt nobody.
	}
	return m.present[cause]
}

func (m *Monitor) set(cause Cause, present bool) {
	m.present[cause] = present
	if present {
		m.lastSeen[cause] = time.Now()
	}
}

// sampleAndRepeat goes on for as long as commands run, so an idle worker has no timer.
func (m *Monitor) sampleAndRepeat() {
	if time.Since(m.lastRound) < sampleInterval {
		m.sampleDisk()
	} else {
		m.lastRound = time.Now()
		m.kernel.refresh()
		m.sample()
		m.stalled = m.kernel.stalled()
	}
	m.sampling = true
	time.AfterFunc(min(sampleInterval, max(time.Millisecond, m.disk.timeToFill())), func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.sampling = false
		if m.running > 0 {
			m.sampleAndRepeat()
		}
	})
}

// sample takes a few system calls, and so can follow every command.
func (m *Monitor) sample() {
	m.sampleDisk()
	if m.kernel.memoryKills.rose() {
		m.set(OutOfMemory, true)
	}
	if m.kernel.refusedForks.rose() || m.kernel.nearUncountedLimit() {
		m.set(ProcessLimit, true)
	}
}

func (m *Monitor) sampleDisk() {
	full, filling := m.disk.sample()
	m.set(DiskFull, full)
	if filling {
		m.lastSeen[DiskFilling] = time.Now()
	}
}
