package jobs

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/ticket"
	"evalctl/spool"
)

// Placement says where and when a job waits.
type Placement struct {
	Queue     string // empty is "default"
	Priority  int    // higher goes first
	NotBefore time.Time
}

// Enqueue makes the run that req asks for and queues it for a worker. When it returns, both would
// survive a power cut.
func (s Store) Enqueue(req Request, at Placement) (Outcome, error) {
	schedule, err := engine.NewSchedule(at.Queue, at.Priority, at.NotBefore)
	if err = cmp.Or(req.Consent.Check(), err); err != nil {
		return Outcome{}, err
	}
	draft, run, err := s.draft(req, schedule)
	if err != nil {
		return Outcome{}, err
	}
	defer draft.Close()
	sp, err := s.openSpool()
	if err != nil {
		return Outcome{}, err
	}
	// The job is staged first, so that if we die with the run published, what we leave in the
	// spool leads a worker to the half-made run.
	var meanwhile errgroup.Group
	meanwhile.Go(draft.Sync)
	job, err := stage(sp, run, run.Info.Acknowledgment)
	defer job.Unlock()
	if err = cmp.Or(err, meanwhile.Wait()); err != nil {
		return Outcome{}, err
	}
	for {
		out, err := s.publish(draft, run)
		if err == nil && !out.Existing {
			err = job.Move(spool.Ready, nil)
			draft.Close() // before the job is unlocked, so that its worker finds the run free
			return out, spoolError(err)
		}
		if err == nil {
			err = out.Run.finishEnqueue(sp, req.Consent)
		}
		// A half-made run can be swept away under us, which frees its id.
		if !diag.Is(err, diag.RunNotFound) {
			return out, errors.Join(err, job.Remove())
		}
	}
}

func stage(sp *spool.Spool, run *artifacts.Run, ack artifacts.Acknowledgment) (*spool.Job, error) {
	payload, err := ticket.Issue(run, ack, sp.ID())
	if err != nil {
		return nil, err
	}
	job, err := sp.Stage(jobKey(run.Info), payload)
	return job, spoolError(err)
}

// finishEnqueue answers a repeated request. The first may have died before its job was dropped,
// or may still be about to drop it.
func (r *Run) finishEnqueue(sp *spool.Spool, consent Consent) error {
	for {
		_, entry, err := r.findJob()
		if err != nil {
			return err
		}
		if entry != nil || r.Info.Schedule == nil || r.Completed() {
			return r.checkUnderWay(entry)
		}
		if err := r.checkNotFleet(); err != nil {
			return err
		}
		if err := r.dropLostJob(sp, consent); !diag.Is(err, diag.RunBusy) && !errors.Is(err, spool.ErrBusy) {
			return err
		}
	}
}

// checkUnderWay fails unless the run is complete, or its job, which may be nil, will see to that.
func (r *Run) checkUnderWay(job *spool.Entry) error {
	status, err := r.state()
	switch id := r.Info.RunID; {
	case err != nil || status.Err() != nil:
		return cmp.Or(err, status.Err())
	case job != nil:
		// Its producer may not have lived to sync it.
		return atomicfile.SyncDir(filepath.Dir(job.Path))
	case status.State != Completed:
		return diag.RunBusy.Errorf("run %s is being executed in the foreground, and no worker would take it over", id).
			Hintf("follow it with evalctl wait %s, or choose another --run-id", id)
	}
	return nil
}

func (r *Run) dropLostJob(sp *spool.Spool, consent Consent) error {
	o, err := r.own()
	if err != nil {
		return err
	}
	defer o.release()
	if o.job != nil || r.Completed() {
		return nil
	}
	return r.requeue(sp, nil, consent, LimitChange{})
}

// Retry queues a dead or canceled job again, to continue at its first unfinished trial. It
// acknowledges the job anew, so it also serves for one that was moved from another spool.
func (r *Run) Retry(consent Consent, limits LimitChange) error {
	if err := cmp.Or(consent.Check(), r.checkRetriable()); err != nil {
		return err
	}
	s, _ := r.store()
	sp, err := s.openSpool()
	if err != nil {
		return err
	}
	o, err := r.own()
	if err != nil {
		return err
	}
	defer o.release()
	if err := r.checkRetriable(); err != nil {
		return err
	}
	return r.requeue(sp, o.job, consent, limits)
}

func (r *Run) checkRetriable() error {
	id := r.Info.RunID
	if r.Completed() {
		return diag.RunConflict.Errorf("run %s is complete, and a verdict is never retried", id).
			Hintf("make a new run of what did not pass with: evalctl replay --failed %s --acknowledge-unsandboxed-runner", id)
	}
	if _, inStore := r.store(); !inStore || r.Info.Schedule == nil {
		return diag.Usage.Errorf("run %s has no job in a spool", id).
			Hintf("continue it with: evalctl run --resume %s --acknowledge-unsandboxed-runner", id)
	}
	return r.checkNotFleet()
}

// checkNotFleet refuses to continue here what a fleet may continue too: trials would be paid for
// twice, and the run would have two sets of verdicts.
func (r *Run) checkNotFleet() error {
	if s := r.Info.Schedule; s != nil && s.Fleet {
		return diag.Usage.Errorf("run %s belongs to a fleet", r.Info.RunID).Hintf("continue it there, with evalctl jobs retry and --fleet")
	}
	return nil
}

// requeue makes the run's job ready under a new acknowledgment. Job is nil if it was lost.
func (r *Run) requeue(sp *spool.Spool, job *spool.Job, consent Consent, limits LimitChange) error {
	if err := spec.VerifySnapshot(r.Run); err != nil {
		return err
	}
	if err := r.revive(limits); err != nil {
		return err
	}
	ack := ticket.Acknowledge(string(consent))
	if job == nil {
		staged, err := stage(sp, r.Run, ack)
		if err != nil {
			return err
		}
		defer staged.Unlock()
		return spoolError(staged.Move(spool.Ready, nil))
	}
	payload, err := ticket.Issue(r.Run, ack, sp.ID())
	if err == nil {
		err = job.Replace(payload)
	}
	if err == nil && job.State != spool.Ready {
		err = job.Move(spool.Ready, nil)
	}
	return spoolError(err)
}
