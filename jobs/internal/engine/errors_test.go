package engine

import (
	"errors"
	"syscall"
	"testing"

	"evalctl/artifacts/diag"
)

func TestDispositionOf(t *testing.T) {
	for _, c := range []struct {
		reason error
		want   Disposition
	}{
		{nil, JobDone},
		{Canceled("r"), JobCanceled},
		{Interrupted("r"), JobReleased},
		{diag.RunBusy.Errorf("locked"), JobReleased},
		{diag.JobTransient.Errorf("away"), JobReleased},
		{WithCause(diag.Storage.Errorf("full"), syscall.ENOSPC), JobReleased},
		{diag.Storage.Errorf("unwritable"), JobDead},
		{diag.RunStopped.Errorf("the budget is spent"), JobDead},
		{errors.New("unforeseen"), JobDead},
	} {
		if got := DispositionOf(c.reason); got != c.want {
			t.Errorf("%v: got %s, want %s", c.reason, got.Event(), c.want.Event())
		}
	}
}
