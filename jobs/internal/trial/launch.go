package trial

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"evalctl/exec"
)

// errDiskFilled means that the disk was full when a command ended, so its writes may have failed.
var errDiskFilled = fmt.Errorf("the work directory's disk filled up during a trial: %w", syscall.ENOSPC)

// launch runs a command with the slot's launcher. It refuses a result that may be due to a
// shutdown or a full disk rather than to the command.
func (a *attempt) launch(
	ctx context.Context, cmd exec.Command, timeoutSeconds float64, maxOutputBytes int,
) (exec.Result, error) {
	// A timeout that rounds to 0 would mean no limit.
	cmd.Timeout = max(time.Nanosecond, time.Duration(timeoutSeconds*float64(time.Second)))
	cmd.Head = a.readLimit(maxOutputBytes)
	cmd.Tail = a.readLimit(maxOutputBytes / 2)
	res, err := a.slot.launcher.Run(ctx, cmd)
	if err != nil {
		return exec.Result{}, err
	}
	if wasTerminated(res) && a.slot.stoppingSoon(ctx) {
		return exec.Result{}, ErrShutdown
	}
	if a.slot.workspaces.diskFull() {
		return exec.Result{}, errDiskFilled
	}
	return res, nil
}

// readLimit is how much to read for n bytes to be stored: enough to see that there was more, and
// to recognise a secret across the cut.
func (a *attempt) readLimit(n int) int { return n + max(1, a.env.redactor.Margin()) }

// wasTerminated reports whether a command ended as a shutdown would end it.
func wasTerminated(res exec.Result) bool {
	if res.TimedOut {
		return false
	}
	signal := res.Signal
	if res.ExitCode > 128 {
		// Shells report a child's signal as an exit code.
		signal = syscall.Signal(res.ExitCode - 128)
	}
	return slices.Contains([]syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL}, signal)
}
