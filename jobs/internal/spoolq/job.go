package spoolq

import (
	"encoding/json"
	"fmt"
	"strings"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/ticket"
	"evalctl/spool"
)

func jobKey(info artifacts.Info) spool.Key {
	s := info.Schedule
	return spool.Key{Queue: s.Queue, ID: info.RunID, Priority: s.Priority, Created: s.Enqueued, NotBefore: s.NotBefore}
}

// isJobOf tells a run's own job from that of an earlier run with the same id.
func isJobOf(job spool.Key, dir *artifacts.Run) bool {
	return dir.Info.Schedule != nil && dir.Info.Schedule.Enqueued.Equal(job.Created)
}

// isLive reports whether a job, which may be nil, is one that a worker will execute.
func isLive(job *spool.Job) bool {
	return job != nil && (job.State == spool.Ready || job.State == spool.Active)
}

func activate(job *spool.Job) error {
	if job.State == spool.Active {
		return nil
	}
	return job.Move(spool.Active, nil)
}

// moveJob moves a job to where the reason that its run ended for puts it. A nil reason means that
// the run is complete.
func moveJob(job *spool.Job, reason error) error {
	states := map[engine.Disposition]spool.State{
		engine.JobDone:     spool.Done,
		engine.JobReleased: spool.Ready,
		engine.JobCanceled: spool.Canceled,
		engine.JobDead:     spool.Dead,
	}
	state := states[engine.DispositionOf(reason)]
	if err := job.Move(state, append(spec.Marshal(diag.First(reason)), '\n')); err != nil {
		return fmt.Errorf("moving job %s to %s/: %w", job.ID, state, err)
	}
	return nil
}

func removeJob(sp *spool.Spool, entry spool.Entry) error {
	job, err := sp.Lock(entry)
	if err != nil {
		return err
	}
	defer job.Unlock()
	return job.Remove()
}

// reasonOf reads why a job is dead.
func reasonOf(entry spool.Entry) *diag.Error {
	var reason diag.Error
	if json.Unmarshal(entry.Reason, &reason) == nil && reason.Code != "" {
		return &reason
	}
	if len(entry.Reason) > 0 {
		// The spool itself refused the file, and says why in plain text.
		return ticket.Foreign(strings.TrimSpace(string(entry.Reason)))
	}
	return diag.JobDead.Errorf("no reason could be stored").Hintf("see the worker's log")
}
