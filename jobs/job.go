package jobs

import (
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/ticket"
	"evalctl/spool"
)

const (
	// activePatience outlasts those who hold an active job only in passing, and not to execute it.
	activePatience = 250 * time.Millisecond
	// movePatience is for a job in any other state, whose holder only waits for the disk.
	movePatience = 10 * time.Second
)

func jobKey(info artifacts.Info) spool.Key {
	s := info.Schedule
	return spool.Key{Queue: s.Queue, ID: info.RunID, Priority: s.Priority, Created: s.Enqueued, NotBefore: s.NotBefore}
}

// spool is the spool that the run's job is in, or nil if it can have no job.
func (r *Run) spool() (*spool.Spool, error) {
	s, inStore := r.store()
	if !inStore || r.Info.Schedule == nil {
		return nil, nil
	}
	return s.existingSpool()
}

// findJob returns the run's job, or nil if it has none.
func (r *Run) findJob() (*spool.Spool, *spool.Entry, error) {
	sp, err := r.spool()
	if sp == nil {
		return nil, nil, err
	}
	entry, err := sp.Find(jobKey(r.Info))
	if errors.Is(err, fs.ErrNotExist) {
		return sp, nil, nil
	}
	return sp, &entry, spoolError(err)
}

// lockJob takes the run's job where it lies. It returns nil if there is none.
func (r *Run) lockJob() (*spool.Job, error) {
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		sp, entry, err := r.findJob()
		if entry == nil || err != nil {
			return nil, err
		}
		job, err := sp.Lock(*entry)
		if !errors.Is(err, spool.ErrBusy) && !errors.Is(err, fs.ErrNotExist) {
			return job, err
		}
		if waited := time.Since(start); waited > movePatience || waited > activePatience && entry.State == spool.Active {
			return nil, diag.RunBusy.Errorf("a worker is executing run %s", r.Info.RunID).Hintf("follow it with: evalctl wait %s", r.Info.RunID)
		}
	}
}

// ownership is the right to change a run and its job.
type ownership struct {
	job  *spool.Job // nil if the run has none
	lock *atomicfile.Lock
}

// own locks the run's job and then the run. It fails with [diag.RunBusy] if someone is executing
// the run, and with [diag.RunNotFound] if it was removed since it was opened.
func (r *Run) own() (ownership, error) {
	job, err := r.lockJob()
	if err != nil {
		return ownership{}, err
	}
	o := ownership{job: job}
	if o.lock, err = r.Lock(); !r.stillThere() {
		err = diag.RunNotFound.Errorf("run %s was removed", r.Info.RunID).Hintf("list the runs with: evalctl jobs list")
	}
	if err == nil && job == nil {
		// Its producer may have dropped it while we waited for the run's lock.
		o.job, err = r.lockJob()
	}
	if err != nil {
		o.release()
		return ownership{}, err
	}
	return o, nil
}

// release frees the run first, so that whoever takes the job finds it free.
func (o ownership) release() {
	o.lock.Unlock()
	o.job.Unlock()
}

// stillThere is false once the run is gone, even if another has taken its id.
func (r *Run) stillThere() bool {
	now, err := Open(r.Dir)
	return err == nil && now.Digest == r.Digest || err != nil && !diag.Is(err, diag.RunNotFound)
}

func claim(job *spool.Job) error {
	if job.State == spool.Active {
		return nil
	}
	return job.Move(spool.Active, nil)
}

// isLive reports whether a job, which may be nil, is one that a worker will execute.
func isLive(job *spool.Job) bool {
	return job != nil && (job.State == spool.Ready || job.State == spool.Active)
}

// settle moves a job to where the outcome of its run puts it, and gives it up. A job that cannot
// be moved is left without an owner, and so is recovered.
func settle(job *spool.Job, outcome error, log event.Log) bool {
	defer job.Unlock()
	state, name := spool.Dead, event.JobDead
	switch {
	case outcome == nil:
		state = spool.Done
	case diag.Is(outcome, diag.JobCanceled):
		state, name = spool.Canceled, event.JobCancel
	case diag.Is(outcome, diag.RunInterrupted, diag.RunBusy, diag.JobTransient), atomicfile.IsFull(outcome):
		state, name = spool.Ready, event.JobRelease
	}
	var reason []byte
	if outcome != nil {
		reason, _ = json.Marshal(diag.First(outcome)) // it holds only strings and numbers
	}
	log = log.Run(job.ID)
	if err := job.Move(state, append(reason, '\n')); err != nil {
		log.Failure(event.WorkerWarning, err).Send()
		return false
	}
	if outcome != nil {
		log.Failure(name, outcome).Send()
	}
	return true
}

// reasonOf reads why a job is dead.
func reasonOf(entry spool.Entry) *diag.Error {
	var reason diag.Error
	switch {
	case json.Unmarshal(entry.Reason, &reason) == nil && reason.Code != "":
		return &reason
	case len(entry.Reason) > 0:
		// The spool itself refused the file, and says why in plain text.
		return ticket.Foreign(strings.TrimSpace(string(entry.Reason)))
	}
	return diag.JobDead.Errorf("no reason could be stored").Hintf("see the worker's log")
}
