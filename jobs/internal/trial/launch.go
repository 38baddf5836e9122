package trial

import (
	"context"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"evalctl/exec"
	"evalctl/jobs/internal/score"
)

// signalLag is how long after a command our own share of a shutdown signal may arrive.
const signalLag = 500 * time.Millisecond

// errFilled means that the disk was full when a command ended, so its writes may have failed.
var errFilled = fmt.Errorf("the work directory's disk filled up during a trial: %w", syscall.ENOSPC)

// launch runs a command, and refuses a result that may be the machine's doing.
func (a *attempt) launch(ctx context.Context, cmd exec.Command, timeoutSeconds float64, limit int) (exec.Result, error) {
	cmd.Timeout = max(time.Nanosecond, time.Duration(timeoutSeconds*float64(time.Second)))
	cmd.Head, cmd.Tail = a.keep(limit), a.keep(limit/2)
	res, err := a.slot.supervisor.Run(ctx, cmd)
	switch {
	case err != nil:
		return res, err
	case wasTerminated(res) && a.slot.stoppingSoon(ctx):
		return res, ErrShutdown
	case diskFull(a.slot.config.WorkDir):
		return res, errFilled
	}
	return res, nil
}

// keep is how much to read for n bytes to be stored: enough to see that there was more, and to
// recognise a secret across the cut.
func (a *attempt) keep(n int) int { return n + max(1, a.env.redactor.Margin()) }

// wasTerminated reports whether a command ended as a shutdown would end it. Shells report a
// child's signal as an exit code.
func wasTerminated(res exec.Result) bool {
	signal := res.Signal
	if res.ExitCode > 128 {
		signal = syscall.Signal(res.ExitCode - 128)
	}
	return !res.TimedOut && slices.Contains([]syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL}, signal)
}

func (s *Slot) stopping() bool {
	select {
	case <-s.config.Stopping:
		return true
	default:
		return false
	}
}

func (s *Slot) stoppingSoon(ctx context.Context) bool {
	select {
	case <-s.config.Stopping:
	case <-ctx.Done():
	case <-time.After(signalLag):
		return false
	}
	return true
}

// storeLog stores a stream of at most limit bytes: all of it, or its start and its end.
func (a *attempt) storeLog(name string, o exec.Output, limit int) (truncated, redacted bool, err error) {
	r := a.env.redactor
	if o.Size <= int64(limit) {
		text, redacted := r.Slice(o.Head, 0, len(o.Head))
		return false, redacted, a.writer.Add(name, text)
	}
	gap := fmt.Appendf(nil, "\n[cut: the whole was %d bytes]\n", o.Size)
	if limit < 4*len(gap) {
		gap = nil
	}
	room := limit - len(gap)
	head, inHead := r.Slice(o.Head, 0, room-room/2)
	tail, inTail := score.Tail(r, o, room/2)
	return true, inHead || inTail, a.writer.AddFunc(name, false, func(w io.Writer) error {
		for _, part := range [][]byte{head, gap, tail} {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
		return nil
	})
}
