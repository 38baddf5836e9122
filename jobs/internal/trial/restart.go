package trial

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/exec"
	"evalctl/jobs/internal/machine"
	"evalctl/jobs/internal/score"
)

// The rule for a result that the machine may have caused. A step, which is the runner or the
// scorers, is executed again if it overlapped a disturbance and led to no pass. When one cause has
// met a step maxTries times, the last with no other trial running, it is the trial's own doing.
const (
	maxTries = 3
	// maxRestarts bounds a step whose causes keep changing, or come from outside.
	maxRestarts = 6
	// restartLogBytes is how much is stored of the end of each stream of a restarted command.
	restartLogBytes = 64 << 10
)

// The values of [artifacts.Restart.Step].
const (
	runnerStep  = "runner"
	scorersStep = "scorers"
)

var (
	// errDisturbed ends a step whose result cannot count. The attempt's disturbance says why.
	errDisturbed = errors.New("the machine may have caused the result")
	// errWorkspaceLost means that the scorers cannot be executed again without the runner.
	errWorkspaceLost = errors.New("the runner's work cannot be restored")
	// errRestart has the whole attempt executed again.
	errRestart = errors.New("the attempt is to be executed again")
)

// disturbance is a cause, and the command that it overlapped.
type disturbance struct {
	machine.Disturbance
	command launched
	// err is set, and command is not, if evalctl itself met the cause.
	err error
}

// tries is the history of one step of one attempt.
type tries struct {
	restarts int
	byCause  map[machine.Cause]int
	// alone is set once the step is executed with no other trial running.
	alone bool
}

// isOwnDoing reports whether the cause, met in the execution that has just ended, comes from the
// trial itself.
func (t *tries) isOwnDoing(cause machine.Cause) bool {
	return t.alone && t.byCause[cause]+1 >= maxTries
}

// stands reports whether the result of such an execution counts. It does if the trial's code used
// up memory or processes, was killed, or removed its own files: that is how programs go wrong. The
// other causes leave nothing to judge, and make the trial an error.
func (t *tries) stands(cause machine.Cause) bool {
	crashes := []machine.Cause{
		machine.OutOfMemory, machine.ProcessLimit, machine.Killed, machine.Overloaded, machine.Reported,
		machine.WorkspaceRemoved,
	}
	return t.isOwnDoing(cause) && slices.Contains(crashes, cause)
}

// exhausted says why the step is not executed again after cause. It is empty if it is.
func (t *tries) exhausted(cause machine.Cause) string {
	switch {
	case t.isOwnDoing(cause):
		return fmt.Sprintf("%s, %d times in a row and with no other trial running", cause, maxTries)
	case t.restarts >= maxRestarts:
		return fmt.Sprintf("all %d executions were disturbed; in the last, %s", t.restarts+1, cause)
	}
	return ""
}

// add counts a restart. Lasts says that the cause is still there although the trial has
// removed its processes and files, which clears the trial if it was alone.
//
// Being alone leaves the other slots idle. So a step that only overlapped a cause, and probably
// failed for reasons of its own, first gets another try beside the others.
func (t *tries) add(d machine.Disturbance, lasts bool) {
	if t.byCause == nil {
		t.byCause = map[machine.Cause]int{}
	}
	if !t.alone || !lasts {
		t.byCause[d.Cause]++
	}
	t.restarts++
	t.alone = t.alone || d.AtEnd || t.restarts >= maxTries-1
}

// history is what the executions of one attempt hand on to the next.
type history struct {
	runner, scorers tries
	records         []restartRecord
	// lastCause is that of the latest restart.
	lastCause machine.Cause
	onRestart OnRestart
}

// OnRestart is told of each execution that is set aside, and whether the next one is alone.
type OnRestart func(restart artifacts.Restart, alone bool)

type restartRecord struct {
	artifacts.Restart
	stdout, stderr []byte // redacted
}

func (h *history) alone() bool { return h.runner.alone || h.scorers.alone }

// paid reports whether a runner has been executed for this attempt, so that giving up would lose
// its work or the record of its cost.
func (a *attempt) paid() bool { return a.runner != nil || len(a.history.records) > 0 }

// awaitTurn waits until the machine is short of nothing, and the attempt may execute: alone, if
// its history says so. See [Wait] for hold.
func (a *attempt) awaitTurn(ctx context.Context, hold bool) error {
	// Space is waited for first, since those who must finish before this turn may need it too.
	if err := a.slot.awaitResources(ctx, hold); err != nil {
		return err
	}
	if err := a.slot.takeTurn(ctx, a.history.alone(), a.dir != nil); err != nil {
		return err
	}
	if a.history.lastCause == machine.OutOfMemory {
		a.slot.awaitMemory(ctx)
	}
	return a.slot.awaitResources(ctx, hold)
}

// countRestart comes after the attempt has removed what the step left on the disk.
func (a *attempt) countRestart(step *tries, d machine.Disturbance) {
	step.add(d, a.slot.machine.Lasts(d.Cause))
	a.history.lastCause = d.Cause
}

// recordRestart keeps an execution that is set aside, for the trial's directory and the log.
func (a *attempt) recordRestart(restart artifacts.Restart, command launched) {
	tail := func(o exec.Output) []byte {
		text, _ := score.Tail(a.env.redactor, o, restartLogBytes)
		return text
	}
	restart.Ending = a.env.redactor.String(command.ending())
	a.history.records = append(a.history.records, restartRecord{restart, tail(command.Stdout), tail(command.Stderr)})
	a.history.onRestart(restart, a.history.alone())
}

// storeRestarts adds the executions that were set aside to the verdict, and stores their logs.
func (a *attempt) storeRestarts() error {
	if a.confirmed != "" {
		a.warn(diag.TrialRestarted.Warnf("%s, also with no other trial running, so the result stands", a.confirmed))
	}
	for _, record := range a.history.records {
		// A rescored trial has those of the saved one already.
		a.verdict.Restarts = append(a.verdict.Restarts, record.Restart)
		a.warn(diag.TrialRestarted.Warnf("%s, so the %s ran again", record.Reason, record.Step))
		base := path.Join(restartsDir, strconv.Itoa(len(a.verdict.Restarts)))
		if err := a.writer.Add(base+".stdout.txt", record.stdout); err != nil {
			return fmt.Errorf("storing the log of a restart: %w", err)
		}
		if err := a.writer.Add(base+".stderr.txt", record.stderr); err != nil {
			return fmt.Errorf("storing the log of a restart: %w", err)
		}
	}
	return nil
}

// restartsDir is in a trial's directory.
const restartsDir = "restarts"
