package engine

import (
	"context"
	"errors"
	"math"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"evalctl/jobs/internal/event"
)

func TestWorkerPausesWithoutFreeDisk(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		log := &memoryLog{}
		pool := &Pool{WorkerOptions: WorkerOptions{WorkDir: dir, MinFreeDisk: math.MaxInt64}, StateDir: dir, Log: log.log()}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if pool.WaitForFreeDisk(ctx) {
			t.Error("a trial may start on a full disk")
		}
		pool.MinFreeDisk = 0
		if !pool.WaitForFreeDisk(t.Context()) {
			t.Error("no trial may start with space on the disk")
		}
		log.wantEvents(t, event.WorkerPause, event.WorkerResume)
	})
}

func TestOnlyAWorkerRepeatsAWriteToAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes int
		write := func() error {
			writes++
			if writes < 5 {
				return syscall.ENOSPC
			}
			return nil
		}
		if err := foregroundPool().RetryWhileFull(t.Context(), write); !errors.Is(err, syscall.ENOSPC) || writes != 1 {
			t.Errorf("in the foreground: got %v after %d writes", err, writes)
		}
		if err := workerPool().RetryWhileFull(t.Context(), write); err != nil || writes != 5 {
			t.Errorf("on a worker: got %v after %d writes", err, writes)
		}
	})
}
