package spoolq

import (
	"context"
	"errors"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/local"
	"evalctl/jobs/internal/queue"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/statedir"
	"evalctl/jobs/internal/ticket"
	"evalctl/spool"
)

// Submit makes a run and queues its job. When it returns, both would survive a power cut.
func (b Backend) Submit(_ context.Context, s queue.Submission) (queue.Run, bool, error) {
	draft, dir, err := s.Draft(b.Dir, &s.Schedule)
	if err != nil {
		return nil, false, err
	}
	defer draft.Close()
	sp, err := b.openSpool()
	if err != nil {
		return nil, false, err
	}

	// The job is staged first, so that if we die with the run published, what we leave in the
	// spool leads a worker to the half-made run.
	var syncing errgroup.Group
	syncing.Go(draft.Sync)
	job, err := stageJob(sp, dir, dir.Info.Acknowledgment)
	syncErr := syncing.Wait()
	if err != nil {
		return nil, false, err
	}
	defer job.Unlock()
	if syncErr != nil {
		return nil, false, syncErr
	}

	for {
		published, existing, err := statedir.Publish(b.Dir, draft, dir)
		if err != nil {
			return nil, false, errors.Join(err, job.Remove())
		}
		run := NewRun(published)
		if !existing {
			err := job.Move(spool.Ready, nil)
			draft.Close() // before the job is unlocked, so that its worker finds the run free
			return run, false, explainUnsafe(err)
		}
		err = run.ensureJob(sp, dir.Info.Acknowledgment)
		if diag.Is(err, diag.RunNotFound) {
			continue // it was half-made and has been swept away, which frees its id
		}
		return run, true, errors.Join(err, job.Remove())
	}
}

// stageJob stores the run's job where no worker sees it yet.
func stageJob(sp *spool.Spool, dir *artifacts.Run, ack artifacts.Acknowledgment) (*spool.Job, error) {
	payload, err := ticket.Issue(dir, ack, sp.ID())
	if err != nil {
		return nil, err
	}
	job, err := sp.Stage(jobKey(dir.Info), payload)
	return job, explainUnsafe(err)
}

// ensureJob answers a repeated request. The first may have died before its job was queued, or may
// still be about to queue it.
func (r *Run) ensureJob(sp *spool.Spool, ack artifacts.Acknowledgment) error {
	for {
		_, entry, err := r.findJob()
		if err == nil {
			// Its producer may not have lived to sync it.
			return atomicfile.SyncDir(filepath.Dir(entry.Path))
		}
		if !errors.Is(err, errNoJob) {
			return err
		}
		if r.dir.Completed() {
			return nil
		}
		if r.header.Schedule == nil {
			return r.checkNotInForeground()
		}
		err = r.queueLostJob(sp, ack)
		if !diag.Is(err, diag.RunBusy) && !errors.Is(err, spool.ErrBusy) {
			return err
		}
	}
}

func (r *Run) checkNotInForeground() error {
	if !r.dir.Locked() {
		return nil
	}
	id := r.header.RunID
	return diag.RunBusy.Errorf("run %s is being executed in the foreground, and no worker would take it over", id).
		Hintf("follow it with evalctl wait %s, or choose another --run-id", id)
}

func (r *Run) queueLostJob(sp *spool.Spool, ack artifacts.Acknowledgment) error {
	if err := queue.CheckNotFleetCopy(r); err != nil {
		return err
	}
	owner, err := r.lock()
	if err != nil {
		return err
	}
	defer owner.unlock()
	if owner.job != nil || r.dir.Completed() {
		return nil
	}
	return r.requeueLocked(sp, owner, ack, engine.LimitChange{})
}

// Requeue acknowledges the job again, so it also serves for one that was moved from another spool.
func (r *Run) Requeue(_ context.Context, ack artifacts.Acknowledgment, change engine.LimitChange) error {
	if !r.hasSpool {
		return queue.NoJobError(r.header.RunID)
	}
	sp, err := r.backend.openSpool()
	if err != nil {
		return err
	}
	owner, err := r.lock()
	if err != nil {
		return err
	}
	defer owner.unlock()
	if r.dir.Completed() {
		return queue.ErrChanged
	}
	return r.requeueLocked(sp, owner, ack, change)
}

func (r *Run) requeueLocked(
	sp *spool.Spool, owner *ownership, ack artifacts.Acknowledgment, change engine.LimitChange,
) error {
	if err := spec.VerifySnapshot(r.dir); err != nil {
		return err
	}
	if err := local.Reset(r.dir, change); err != nil {
		return err
	}
	if err := r.writeJob(sp, owner, ack); err != nil {
		return err
	}
	if owner.job.State == spool.Ready {
		return nil
	}
	return explainUnsafe(owner.job.Move(spool.Ready, nil))
}

// writeJob gives the owner's job a new ticket, and makes the job if it was lost.
func (r *Run) writeJob(sp *spool.Spool, owner *ownership, ack artifacts.Acknowledgment) (err error) {
	if owner.job == nil {
		owner.job, err = stageJob(sp, r.dir, ack)
		return err
	}
	payload, err := ticket.Issue(r.dir, ack, sp.ID())
	if err != nil {
		return err
	}
	return explainUnsafe(owner.job.Replace(payload))
}
