package jobs

import (
	"context"
	"slices"
	"time"

	"evalctl/jobs/internal/engine"
	"evalctl/spool"
)

// troublePause keeps a worker from spinning on a spool that it cannot use just now. The jobs that
// it holds go on meanwhile.
const troublePause = time.Second

// Next gives a free slot to the best job that can use it, held or waiting.
func (q *queue) Next(ctx context.Context) (engine.Task, error) {
	for q.worker.AwaitSpace(ctx) {
		task, claimed, err := q.pick()
		switch {
		case err != nil:
			return nil, err
		case task != nil:
			return task, nil
		case claimed:
		case q.worker.Drain && q.drained():
			return nil, nil
		default:
			select {
			case <-q.changed:
			case <-q.watcher.Changed():
			case <-ctx.Done():
			}
		}
	}
	return nil, nil
}

// pick returns a trial, or else claims one job that deserves the slot.
func (q *queue) pick() (task engine.Task, claimed bool, err error) {
	held := q.heldJobs()
	if i := slices.IndexFunc(held, (*heldJob).suspect); i >= 0 {
		return q.takeAlone(held[i], held), false, nil
	}
	for _, h := range held {
		if claimed, err := q.claimNext(func(k spool.Key) bool { return k.Before(h.key) }); claimed || err != nil {
			return nil, claimed, err
		}
		if task := h.run.Take(); task != nil {
			return task, false, nil
		}
	}
	// Jobs that are all waiting out a backoff must not pile up here.
	if len(held) >= 4*q.worker.Slots+16 {
		return nil, false, nil
	}
	claimed, err = q.claimNext(nil)
	return nil, claimed, err
}

// takeAlone gives a suspect the worker to itself, so that one more crash is known to be its own.
func (q *queue) takeAlone(suspect *heldJob, held []*heldJob) engine.Task {
	for _, h := range held {
		if _, running := h.run.State(); running > 0 && h != suspect {
			return nil
		}
	}
	task := suspect.run.Take()
	if task != nil && !suspect.control.Alone {
		suspect.control.Alone = true
		q.warn(suspect.control.Write(suspect.run.Run))
	}
	return task
}

// drained reports whether there is nothing to wait for. If there is, a signal will come.
func (q *queue) drained() bool {
	if depth, _ := q.Backlog(); depth > 0 || len(q.heldJobs()) > 0 {
		return false
	}
	q.recoverOrphans()
	q.warn(q.watcher.Rescan())
	depth, _ := q.Backlog()
	return depth == 0
}

func (q *queue) heldJobs() []*heldJob {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.held)
}

func (q *queue) hold(h *heldJob) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.held, func(other *heldJob) bool { return h.key.Before(other.key) })
	if i < 0 {
		i = len(q.held)
	}
	q.held = slices.Insert(q.held, i, h)
}

func (q *queue) drop(h *heldJob) {
	defer q.changed.Send()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held = slices.DeleteFunc(q.held, func(other *heldJob) bool { return other == h })
}
