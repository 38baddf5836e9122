package machine

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"evalctl/artifacts/atomicfile"
	"evalctl/exec"
)

const (
	sampleInterval = 50 * time.Millisecond
	// endWindow is how close to a command's end a shortage must be seen to have lasted until then.
	endWindow = 5 * sampleInterval
	// minFreeBytes is above 0 since file systems refuse writes while a few blocks still count as free.
	minFreeBytes = 256 << 10
	// overloadedShare is the part of a command's time in which processes waited for a CPU or for
	// memory, above which its timeout says little.
	overloadedShare = 0.3
)

// Watch covers one command, from just before its start.
type Watch struct {
	machine *Machine
	started time.Time
	stalled time.Duration
}

// Observation is what happened on the machine during one command.
type Observation struct {
	// Disturbance is the gravest cause that was seen.
	Disturbance
	// DiskFullAtEnd is set if the command left the work directory's disk full.
	DiskFullAtEnd bool

	overloaded bool
}

// Watch starts to watch for a command. The caller must call [Watch.End].
func (m *Machine) Watch() Watch {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running++
	if !m.sampling {
		m.sampleAndRepeat()
	}
	return Watch{machine: m, started: time.Now(), stalled: m.stalled}
}

// End tells what happened during the command, which has ended with res.
func (w Watch) End(res exec.Result) Observation {
	m := w.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running--
	if res.Duration > 0 { // It started.
		m.lastEnd = time.Now()
	}
	m.sampleCheaply()

	seen := Observation{Disturbance: w.disturbance(res), DiskFullAtEnd: m.present[DiskFull]}
	if res.TimedOut {
		stalled := m.kernel.stalled() - w.stalled
		seen.overloaded = stalled.Seconds() > overloadedShare*res.Duration.Seconds()
	}
	return seen
}

func (w Watch) disturbance(res exec.Result) Disturbance {
	killed := WasKilled(res)
	for _, cause := range []Cause{DiskFull, OutOfMemory, ProcessLimit} {
		if seen := w.machine.lastSeen[cause]; seen.After(w.started) {
			return Disturbance{Cause: cause, AtEnd: killed || time.Since(seen) < endWindow}
		}
	}
	switch {
	case killed:
		return Disturbance{Cause: Killed, AtEnd: true}
	case res.Frozen > 0:
		return Disturbance{Cause: Frozen}
	}
	return Disturbance{}
}

// Suspect adds weaker signs to the observation of a command that failed with res: its own messages,
// which cover quotas, ports and shortages too short for a sample, and a timeout under load. A command can
// bring these about at will, so they are reason only to repeat one that is cheap to repeat.
func (o Observation) Suspect(res exec.Result) Disturbance {
	switch {
	case o.Cause != "":
		return o.Disturbance
	case o.overloaded:
		return Disturbance{Cause: Overloaded, AtEnd: true}
	case mentions(res, noSpaceMessage()):
		if isFull(os.TempDir()) || isFull(os.Getenv("HOME")) {
			return Disturbance{Cause: DiskFull, AtEnd: true}
		}
		return Disturbance{Cause: Reported}
	case mentions(res, otherMessage()):
		return Disturbance{Cause: Reported}
	}
	return Disturbance{}
}

// Note records a shortage that evalctl itself ran into, for the commands that are running.
func (m *Machine) Note(cause Cause) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.set(cause, true)
}

// Lasts reports whether a shortage that was seen is still there. It costs nothing if none was.
func (m *Machine) Lasts(cause Cause) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.present[cause] {
		return false
	}
	switch cause {
	case DiskFull:
		m.set(cause, isFull(m.workDir))
	case ProcessLimit:
		m.set(cause, m.kernel.atProcessLimit())
	case OutOfMemory:
		m.present[cause] = m.kernel.memoryHalfUsed() // This alone has hurt nobody.
	}
	return m.present[cause]
}

func (m *Machine) set(cause Cause, present bool) {
	m.present[cause] = present
	if present {
		m.lastSeen[cause] = time.Now()
	}
}

// sampleAndRepeat goes on for as long as commands run, so an idle worker has no timer.
func (m *Machine) sampleAndRepeat() {
	m.kernel.refresh()
	m.sampleCheaply()
	if m.kernel.atProcessLimit() {
		m.set(ProcessLimit, true)
	}
	m.stalled = m.kernel.stalled()
	m.sampling = true
	time.AfterFunc(sampleInterval, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.sampling = false
		if m.running > 0 {
			m.sampleAndRepeat()
		}
	})
}

// sampleCheaply takes a few system calls, and so can follow every command.
func (m *Machine) sampleCheaply() {
	m.set(DiskFull, isFull(m.workDir))
	if m.kernel.memoryKills.rose() {
		m.set(OutOfMemory, true)
	}
	if m.kernel.refusedForks.rose() {
		m.set(ProcessLimit, true)
	}
}

// isFull is false for a directory that cannot be written anyway, such as one on a read-only image.
func isFull(dir string) bool {
	free, err := atomicfile.FreeSpace(dir)
	return err == nil && free < minFreeBytes && unix.Access(dir, unix.W_OK) == nil
}
