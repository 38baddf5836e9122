package machine

import (
	"time"

	"evalctl/exec"
)

const (
	// endWindow is how close to a command's end a shortage must be seen to have lasted until then.
	endWindow = 5 * sampleInterval
	// overloadedShare is the part of a command's time in which processes waited for a CPU or for
	// memory, above which its timeout says little.
	overloadedShare = 0.3
)

// Watch covers one command, from just before its start.
type Watch struct {
	monitor *Monitor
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
func (m *Monitor) Watch() Watch {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running++
	if !m.sampling {
		m.sampleAndRepeat()
	}
	return Watch{monitor: m, started: time.Now(), stalled: m.stalled}
}

// End tells what happened during the command, which has ended with res.
func (w Watch) End(res exec.Result) Observation {
	m := w.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running--
	if res.Duration > 0 { // It started.
		m.lastEnd = time.Now()
	}
	m.sample()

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
		if seen := w.monitor.lastSeen[cause]; seen.After(w.started) {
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

// Suspect looks for weaker signs in a command that failed with res: its own messages, which cover
// quotas, ports and shortages too short for a sample, and a timeout under load. A command can bring
// these about at will, so they are reason only to repeat one that is cheap to repeat.
func (o Observation) Suspect(res exec.Result) Disturbance {
	switch {
	case o.overloaded:
		return Disturbance{Cause: Overloaded, AtEnd: true}
	case mentions(res, noSpaceMessage()):
		if homeIsFull() {
			return Disturbance{Cause: HomeFull}
		}
		return Disturbance{Cause: PrintedNoSpace}
	case mentions(res, otherMessage()):
		return Disturbance{Cause: PrintedError}
	}
	return Disturbance{}
}
