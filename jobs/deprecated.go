package jobs

import (
	"evalctl/artifacts"
	"evalctl/jobs/internal/statedir"
)

// Create makes the run that req asks for, and neither executes nor queues it. Schedule is recorded
// for a queue of the caller's own, and may be nil.
//
// Deprecated: use [Store.Run] or [Queue.Enqueue], which also see to the run's execution.
func (s Store) Create(req Request, schedule *artifacts.Schedule) (Outcome, error) {
	draft, run, err := req.draft(s.Dir, schedule)
	if err != nil {
		return Outcome{}, err
	}
	defer draft.Close()
	return s.publish(draft, run)
}

// SameRun fails with E_RUN_CONFLICT unless a request for wanted is answered by existing.
//
// Deprecated: every request is checked so. To check one for a resume, use [Run.CheckResume].
func SameRun(existing, wanted artifacts.Info) error { return statedir.SameRun(existing, wanted) }
