package trial

import (
	"context"
	"errors"
	"syscall"
	"time"

	"evalctl/artifacts/atomicfile"
	"evalctl/exec"
	"evalctl/jobs/internal/machine"
	"evalctl/jobs/internal/score"
)

// launchSpec is a runner's or scorer's command, with its limits.
type launchSpec struct {
	name           string // "the runner", or "scorer" and its id
	command        exec.Command
	timeoutSeconds float64
	maxOutputBytes int
}

// launched is a command that has ended.
type launched struct {
	exec.Result
	spec launchSpec
	seen machine.Observation
	lost bool // with its supervisor, so there is no result
}

// ending says how the command ended. It is empty for the zero launched.
func (l launched) ending() string {
	switch {
	case l.spec.name == "":
		return ""
	case l.lost:
		return l.spec.name + " was cut off"
	}
	return l.spec.name + " " + score.Ending(l.Result, l.spec.timeoutSeconds)
}

// launch runs a command with the slot's launcher, and notes any disturbance that it overlapped. It
// fails with [errDisturbed] if not even a pass could count, and then still returns the command.
func (a *attempt) launch(ctx context.Context, spec launchSpec) (launched, error) {
	// A timeout that rounds to 0 would mean no limit.
	spec.command.Timeout = max(time.Nanosecond, time.Duration(spec.timeoutSeconds*float64(time.Second)))
	spec.command.Head = a.readLimit(spec.maxOutputBytes)
	spec.command.Tail = a.readLimit(spec.maxOutputBytes / 2)
	l, err := a.runWhenPossible(ctx, spec)
	if err != nil {
		return launched{}, err
	}
	if (l.lost || machine.WasKilled(l.Result)) && a.slot.stoppingSoon(ctx) {
		return launched{}, ErrShutdown
	}
	switch {
	case l.lost:
		return l, a.setAside(machine.SupervisorLost, l)
	case a.dir.removed():
		return l, a.setAside(machine.ScratchRemoved, l)
	case l.seen.DiskFullAtEnd:
		// What was not written could pass for restraint, and there may be no room to store anything.
		return l, a.setAside(machine.DiskFull, l)
	case a.dir.workspaceRemoved():
		a.noteDisturbance(machine.Disturbance{Cause: machine.WorkspaceRemoved}, l)
	}
	a.noteDisturbance(l.seen.Disturbance, l)
	return l, nil
}

// runWhenPossible waits for as long as the machine cannot start a process.
func (a *attempt) runWhenPossible(ctx context.Context, spec launchSpec) (launched, error) {
	for {
		res, seen, err := a.slot.run(ctx, spec.command)
		l := launched{Result: res, spec: spec, seen: seen}
		switch {
		case errors.Is(err, exec.ErrLost):
			l.lost = true
			return l, nil
		case errors.Is(err, syscall.EAGAIN):
			a.slot.machine.Note(machine.ProcessLimit)
		case !errors.Is(err, syscall.ENOMEM) && !errors.Is(err, syscall.ENFILE):
			return l, err
		}
		shortage := outOfResources("%s cannot be started: %v", spec.name, err)
		if !a.slot.wait(ctx, shortage, a.paid()) {
			return launched{}, shortage
		}
	}
}

// readLimit is how much to read for n bytes to be stored: enough to see that there was more, and
// to recognise a secret across the cut.
func (a *attempt) readLimit(n int) int { return n + max(1, a.env.redactor.Margin()) }

// noteDisturbance keeps the first disturbance of a step, since later ones may follow from it.
func (a *attempt) noteDisturbance(d machine.Disturbance, command launched) {
	if a.disturbance.Cause == "" {
		a.disturbance = disturbance{Disturbance: d, command: command}
	}
}

// setAside ends a step whatever its result.
func (a *attempt) setAside(cause machine.Cause, command launched) error {
	a.disturbance = disturbance{Disturbance: machine.Disturbance{Cause: cause, AtEnd: true}, command: command}
	return errDisturbed
}

// checkFailure fails with [errDisturbed] if the machine may have caused a step's failure.
func (a *attempt) checkFailure(step *tries) error {
	cause := a.disturbance.Cause
	if cause == "" {
		return nil
	}
	if !step.stands(cause) {
		return errDisturbed
	}
	a.confirmed = cause
	return nil
}

// checkWrite takes an error of a step that writes in the work directory. It returns [errDisturbed]
// if the machine kept evalctl itself from writing there.
func (a *attempt) checkWrite(err error) error {
	switch {
	case err == nil, errors.Is(err, errDisturbed), errors.Is(err, ErrShutdown):
		return err
	case atomicfile.IsFull(err):
		a.slot.machine.Note(machine.DiskFull)
		a.disturbance = disturbance{Disturbance: machine.Disturbance{Cause: machine.DiskFull}, err: err}
	case a.dir != nil && a.dir.removed():
		a.disturbance = disturbance{Disturbance: machine.Disturbance{Cause: machine.ScratchRemoved}, err: err}
	default:
		return err
	}
	return errDisturbed
}
