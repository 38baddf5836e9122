package engine

import "evalctl/artifacts/diag"

// maxCrashes is how many workers may die with work that makes no progress.
const maxCrashes = 3

// Crashes counts the workers that died with a piece of work: a job in the spool, or a trial on a
// fleet. Backends store it as it is.
type Crashes struct {
	Count int `json:"crashes,omitempty"`
	// Isolated is set while the work has its worker to itself, so that a crash is its own.
	Isolated bool `json:"alone,omitempty"`
}

// NeedsIsolation reports whether the next worker must execute nothing else meanwhile. That is so
// before the last crash that is allowed, so that other work is never blamed.
func (c Crashes) NeedsIsolation() bool { return c.Count >= maxCrashes-1 }

// Add counts one more dead worker, and reports whether the work is to be given up. Work that made
// progress on that worker starts again from zero.
func (c Crashes) Add(progressed bool) (next Crashes, giveUp bool) {
	if progressed {
		return Crashes{}, false
	}
	next = Crashes{Count: c.Count + 1}
	return next, next.Count >= maxCrashes && c.Isolated
}

// Err is the reason of a job that is given up. Work names what the workers died with.
func (c Crashes) Err(work string) *diag.Error {
	return diag.JobDead.Errorf("%d workers died executing %s, and the last had no other work", c.Count, work)
}
