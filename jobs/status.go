package jobs

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/spool"
)

// State is where a run stands.
type State string

// The states of a run.
const (
	Queued      State = "queued"
	Running     State = "running"
	Interrupted State = "interrupted"
	Completed   State = "completed"
	Canceled    State = "canceled"
	Dead        State = "dead"
)

// Status is a run as it was seen at one moment.
type Status struct {
	RunID    string    `json:"run_id"`
	RunDir   string    `json:"run_dir"`
	State    State     `json:"state"`
	Progress Progress  `json:"progress"`
	Suite    string    `json:"suite"`
	User     string    `json:"user"`
	Created  time.Time `json:"submitted_ts"`
	// Queue is empty for a run that has no job.
	Queue     string    `json:"queue,omitempty"`
	Priority  int       `json:"priority"`
	NotBefore time.Time `json:"not_before,omitzero"`
	// Reason says why the job is dead.
	Reason *diag.Error `json:"reason,omitempty"`
}

// Status tells where the run stands.
func (r *Run) Status() (Status, error) {
	status, err := r.state()
	if err == nil {
		status.Progress.Done, err = r.Published()
	}
	return status, err
}

// state is the status without the count of finished trials, which takes a listing.
func (r *Run) state() (Status, error) {
	info := r.Info
	status := Status{
		RunID: info.RunID, RunDir: r.Dir, State: Completed, Progress: Progress{Total: info.TrialCount()},
		Suite: info.Suite.Name, User: info.Acknowledgment.User, Created: info.Acknowledgment.Time,
	}
	if s := info.Schedule; s != nil {
		status.Queue, status.Priority, status.NotBefore = s.Queue, s.Priority, s.NotBefore
	}
	if r.Completed() {
		return status, nil
	}
	// Whoever has the lock leaves a job or a manifest before letting go, so the order of these
	// three looks matters.
	locked := r.Locked()
	_, job, err := r.findJob()
	switch {
	case err != nil || r.Completed():
	case job != nil:
		if status.State = stateOf(*job); status.State == Dead {
			status.Reason = reasonOf(*job)
		}
	case locked:
		status.State = Running
	case engine.CancelRequested(r.Run):
		status.State, status.Queue = Canceled, ""
	default:
		status.State, status.Queue = Interrupted, ""
	}
	if job != nil && job.State == spool.Done && status.State != Completed {
		// The run lost its manifest, and no worker will look at the job again.
		status.Queue = ""
	}
	return status, err
}

func stateOf(job spool.Entry) State {
	switch {
	case job.State == spool.Ready:
		return Queued
	case job.State == spool.Dead:
		return Dead
	case job.State == spool.Canceled:
		return Canceled
	case job.Owned:
		return Running
	}
	return Interrupted
}

// Err says why the run will not complete unless someone acts. It is nil if it has or may.
func (s Status) Err() error {
	switch {
	case s.State == Canceled:
		return engine.Canceled(s.RunID)
	case s.State == Interrupted && s.Queue == "":
		return engine.Interrupted(s.RunID)
	case s.State != Dead:
		return nil
	case s.Reason.Code == diag.JobDead:
		return s.Reason
	}
	return errors.Join(s.Reason, diag.JobDead.Errorf("job %s was set aside with %s", s.RunID, s.Reason.Code))
}

// List tells where each run stands, newest first. After them come, as dead, the runs that cannot be
// opened and the files in the spool's dead/ that belong to no run.
func (s Store) List() ([]Status, error) {
	runs, broken, err := s.all()
	if err != nil {
		return nil, err
	}
	list := make([]Status, len(runs))
	for i, run := range runs {
		if list[i], err = run.Status(); err != nil {
			return nil, err
		}
	}
	for _, b := range broken {
		list = append(list, Status{RunID: b.id, RunDir: s.runDir(b.id), State: Dead, Created: b.changed, Reason: diag.First(b.err)})
	}
	rejected, err := s.rejected()
	for _, entry := range rejected {
		list = append(list, rejectedStatus(entry))
	}
	return list, err
}

func (s Store) rejected() ([]spool.Entry, error) {
	sp, err := s.existingSpool()
	if sp == nil {
		return nil, err
	}
	dead, err := sp.List(spool.Dead)
	return slices.DeleteFunc(dead, s.hasRun), err
}

func (s Store) hasRun(job spool.Entry) bool {
	run, err := Open(s.runDir(job.ID))
	if err != nil {
		return !diag.Is(err, diag.RunNotFound)
	}
	return run.Info.Schedule != nil && run.Info.Schedule.Enqueued.Equal(job.Created)
}

func rejectedStatus(entry spool.Entry) Status {
	return Status{RunID: entry.ID, State: Dead, Queue: entry.Queue, Created: entry.Created, Reason: reasonOf(entry)}
}

// Worker is a live worker.
type Worker struct {
	Name    string    `json:"name"`
	PID     int       `json:"pid"`
	User    string    `json:"user"`
	Version string    `json:"version"`
	Queues  []string  `json:"queues"`
	Slots   int       `json:"slots"`
	Started time.Time `json:"started_ts"`
}

// Workers lists the live workers of the spool.
func (s Store) Workers() ([]Worker, error) {
	sp, err := s.existingSpool()
	if sp == nil {
		return []Worker{}, err
	}
	return liveWorkers(sp)
}

func liveWorkers(sp *spool.Spool) ([]Worker, error) {
	payloads, err := sp.Workers()
	workers := []Worker{}
	for _, payload := range payloads {
		var w Worker
		if json.Unmarshal(payload, &w) == nil {
			workers = append(workers, w)
		}
	}
	return workers, err
}

// Unserved reports whether a run with this status waits in a queue that none of the workers serves.
func (s Status) Unserved(workers []Worker) bool {
	waiting := s.State == Queued || s.State == Interrupted && s.Queue != ""
	return waiting && !slices.ContainsFunc(workers, func(w Worker) bool { return slices.Contains(w.Queues, s.Queue) })
}
