package queue

import (
	"cmp"
	"context"
	"time"

	"evalctl/artifacts"
	"evalctl/jobs/internal/engine"
)

// Placement says where and when a job waits.
type Placement struct {
	Queue     string // empty is "default"
	Priority  int    // higher goes first
	NotBefore time.Time
}

// NewSchedule is the schedule of a job that is queued now.
func NewSchedule(at Placement) (artifacts.Schedule, error) {
	schedule := artifacts.Schedule{
		Queue:    cmp.Or(at.Queue, engine.DefaultQueue),
		Priority: at.Priority,
		Enqueued: time.Now().UTC(),
	}
	if at.NotBefore.After(schedule.Enqueued) {
		schedule.NotBefore = at.NotBefore.UTC()
	}
	return schedule, engine.CheckQueueName(schedule.Queue)
}

// Submit stores and queues a run. A run that exists and will not complete is an error, since no
// worker would act on the request. The Run is set as soon as there is one, even with an error.
func (q *Queue) Submit(ctx context.Context, s Submission) (run Run, existing bool, err error) {
	run, existing, err = q.backend.Submit(ctx, s)
	if err != nil || !existing {
		return run, existing, err
	}
	status, err := StatusOf(ctx, run)
	if err != nil {
		return run, true, err
	}
	return run, true, status.Err()
}
