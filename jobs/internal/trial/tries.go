package trial

import (
	"fmt"

	"evalctl/jobs/internal/machine"
)

// The rule for a result that the machine may have caused. A step, which is the runner or the
// scorers, is executed again if it overlapped a disturbance and led to no pass. When it is disturbed
// maxTries times, the last with no other trial running, that is the trial's own doing.
const (
	maxTries = 3
	// maxRestarts bounds a step whose disturbances come from outside, and so are not counted.
	maxRestarts = 6
)

// tries is the history of one step of one attempt.
type tries struct {
	restarts, counted int
	lastCause         machine.Cause
	wasCrowded        bool
	// alone is set once the step is executed with no other trial running.
	alone bool
}

// isOwnDoing reports whether d, met in the execution that has just ended, comes from the trial itself.
func (t *tries) isOwnDoing(d *disturbance) bool {
	return t.alone && !d.crowded && !d.fromOutside && t.counted+1 >= maxTries
}

// stands reports whether the result of that execution counts all the same.
func (t *tries) stands(d *disturbance) bool {
	return t.isOwnDoing(d) && d.Cause.IsCrash() && t.lastCause.IsCrash()
}

// exhausted says why a step whose result does not stand is not executed again. It is empty if it is.
func (t *tries) exhausted(d *disturbance) string {
	switch {
	case t.isOwnDoing(d):
		return fmt.Sprintf("%s; it was disturbed %d times in a row, the last with no other trial running", d.Cause, maxTries)
	case t.restarts >= maxRestarts:
		return fmt.Sprintf("%s; all %d executions were disturbed", d.Cause, t.restarts+1)
	}
	return ""
}

// add counts a restart.
//
// Being alone leaves the other slots idle. So a step that only overlapped a cause, and probably
// failed for reasons of its own, first gets another try beside the others.
func (t *tries) add(d *disturbance) {
	cleared := t.alone && (d.crowded || d.fromOutside)
	if !cleared {
		t.counted++
	}
	t.restarts++
	t.lastCause, t.wasCrowded = d.Cause, d.crowded
	t.alone = t.alone || d.AtEnd || t.counted >= maxTries-1
}
