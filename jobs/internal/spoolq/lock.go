package spoolq

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"evalctl/artifacts/atomicfile"
	"evalctl/jobs/internal/queue"
	"evalctl/spool"
)

const (
	// activeLockTimeout outlasts those who hold an active job only briefly, and not to execute it.
	activeLockTimeout = 250 * time.Millisecond
	// moveLockTimeout is for a job in any other state, whose holder only waits for the disk.
	moveLockTimeout = 10 * time.Second
)

var errNoJob = errors.New("the run has no job")

// findJob fails with errNoJob if the run has none.
func (r *Run) findJob() (*spool.Spool, spool.Entry, error) {
	if !r.hasSpool {
		return nil, spool.Entry{}, errNoJob
	}
	sp, err := r.backend.findSpool()
	if errors.Is(err, errNoSpool) {
		return nil, spool.Entry{}, errNoJob
	}
	if err != nil {
		return nil, spool.Entry{}, err
	}
	entry, err := sp.Find(jobKey(r.dir.Info))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, spool.Entry{}, errNoJob
	}
	return sp, entry, explainUnsafe(err)
}

// lockJob takes the run's job where it lies, and waits at most activeTimeout for an active one. It
// fails with errNoJob or [diag.RunBusy].
func (r *Run) lockJob(activeTimeout time.Duration) (*spool.Job, error) {
	start := time.Now()
	for {
		sp, entry, err := r.findJob()
		if err != nil {
			return nil, err
		}
		job, err := sp.Lock(entry)
		if !errors.Is(err, spool.ErrBusy) && !errors.Is(err, fs.ErrNotExist) {
			return job, err
		}
		timeout := moveLockTimeout
		if entry.State == spool.Active {
			timeout = activeTimeout
		}
		if time.Since(start) > timeout {
			return nil, queue.BusyError(r.header.RunID)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// ownership is the right to change a run and its job.
type ownership struct {
	job *spool.Job // nil if the run has none
	dir *atomicfile.Lock
}

// lock takes the run's job and then the run. It fails with [diag.RunBusy] if someone is executing
// the run, and with [diag.RunNotFound] if it was removed since it was opened.
func (r *Run) lock() (*ownership, error) {
	owner := &ownership{}
	if err := r.acquire(owner); err != nil {
		owner.unlock()
		return nil, err
	}
	return owner, nil
}

func (r *Run) acquire(owner *ownership) (err error) {
	owner.job, err = r.lockJob(activeLockTimeout)
	if err != nil && !errors.Is(err, errNoJob) {
		return err
	}
	owner.dir, err = r.dir.Lock()
	err = cmp.Or(r.dir.CheckPresent(), err)
	if err != nil || owner.job != nil {
		return err
	}
	// Its producer may have queued it while we waited for the run's lock.
	owner.job, err = r.lockJob(activeLockTimeout)
	if errors.Is(err, errNoJob) {
		return nil
	}
	return err
}

// unlock frees the run first, so that whoever takes the job finds it free.
func (o *ownership) unlock() {
	o.dir.Unlock()
	o.job.Unlock()
}
