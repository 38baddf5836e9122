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

// jobPatience outlasts those who hold a job only in passing, to look at it or to move it.
const jobPatience = 250 * time.Millisecond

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
	for start := time.Now(); time.Since(start) < jobPatience; time.Sleep(2 * time.Millisecond) {
		sp, entry, err := r.findJob()
		if entry == nil || err != nil {
			return nil, err
		}
		job, err := sp.Lock(*entry)
		if !errors.Is(err, spool.ErrBusy) && !errors.Is(err, fs.ErrNotExist) {
			return job, err
		}
	}
	return nil, diag.RunBusy.Errorf("a worker is executing run %s", r.Info.RunID).Hintf("follow it with: evalctl wait %s", r.Info.RunID)
}

func claim(job *spool.Job) error {
	if job.State == spool.Active {
		return nil
	}
	return job.Move(spool.Active, nil)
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
