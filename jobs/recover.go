package jobs

import (
	"slices"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/spool"
)

const (
	chorePeriod = 2 * time.Second
	// sweepPeriod is longer because a sweep lists every run.
	sweepPeriod = time.Minute
)

func (q *queue) startChores() {
	q.recoverOrphans()
	q.sweep()
	stopChores := engine.Every(chorePeriod, func() {
		q.recoverOrphans()
		q.yieldStarved()
	})
	stopSweeps := engine.Every(sweepPeriod, q.sweep)
	q.stopChores = func() {
		stopChores()
		stopSweeps()
	}
}

// suspect reports whether the job has used all but the last of its crash budget.
func (h *heldJob) suspect() bool {
	finished, _ := h.run.State()
	return h.control.Crashes >= engine.CrashBudget-1 && finished.Total() <= h.control.DoneAtCrash
}

// unowned takes, one by one, the jobs in a state whose owners died.
func (q *queue) unowned(state spool.State, do func(*spool.Job)) {
	entries, err := q.spool.List(state)
	q.warn(err)
	for _, entry := range entries {
		if entry.Owned {
			continue
		}
		// An error means that another worker was quicker.
		if job, err := q.spool.Lock(entry); err == nil {
			do(job)
			job.Unlock()
		}
	}
}

// recoverOrphans returns the jobs of dead workers to their queues.
func (q *queue) recoverOrphans() {
	found := false
	q.unowned(spool.Active, func(job *spool.Job) {
		found = true
		crashes, guilty := q.countCrash(job)
		q.worker.Log.Run(job.ID).Event(event.JobRecover).Int("crashes", crashes).Send()
		if guilty {
			reason := diag.JobDead.Errorf("%d workers died executing run %s, and it made no progress", crashes, job.ID).
				Hintf("look for a trial that exhausts memory or kills its worker: evalctl logs %s", job.ID)
			settle(job, reason, q.worker.Log)
		} else {
			q.warn(job.Move(spool.Ready, nil))
		}
	})
	if found {
		q.worker.Sweep() // last, since large workspaces take long to remove
	}
}

func (q *queue) countCrash(job *spool.Job) (crashes int, guilty bool) {
	run, err := artifacts.Open(q.store.runDir(job.ID))
	if err != nil || run.Completed() {
		return 0, false // the next claim knows what to do
	}
	done, err := run.Published()
	c, controlErr := engine.ReadControl(run)
	if err != nil || controlErr != nil {
		return 0, false
	}
	if c.Crashes++; done > c.DoneAtCrash {
		c.Crashes = 0
	}
	guilty = c.Crashes >= engine.CrashBudget && c.Alone
	c.DoneAtCrash, c.Alone = done, false
	q.warn(c.Write(run))
	return c.Crashes, guilty
}

// yieldStarved hands back a job that better ones have kept from every slot for a whole period,
// if there is another worker that might take it.
func (q *queue) yieldStarved() {
	busy, _ := q.worker.Stats()
	for _, h := range q.heldJobs() {
		_, running := h.run.State()
		was := h.starved
		if h.starved = running == 0 && busy >= q.worker.Slots; was && h.starved && q.othersServe(h.key.Queue) {
			h.run.Halt(diag.RunInterrupted.Errorf("other jobs have all of this worker's slots"))
		}
	}
}

func (q *queue) othersServe(queue string) bool {
	workers, _ := liveWorkers(q.spool)
	return slices.ContainsFunc(workers, func(w Worker) bool { return w.Name != q.worker.Name && slices.Contains(w.Queues, queue) })
}

// sweep removes what producers and workers left when they died.
func (q *queue) sweep() {
	q.unowned(spool.Staged, func(staged *spool.Job) {
		q.warn(q.store.removeHalfMade(staged.Key))
		q.warn(staged.Remove())
	})
	q.spool.Sweep()
	artifacts.SweepDrafts(q.store.runs())
	q.worker.Sweep()
}

// removeHalfMade removes the run that was published for a staged job and then never queued. Its
// producer was not told that it had succeeded, so it must not be executed.
func (s Store) removeHalfMade(staged spool.Key) error {
	run, err := Open(s.runDir(staged.ID))
	if err != nil || run.Info.Schedule == nil || !run.Info.Schedule.Enqueued.Equal(staged.Created) {
		return nil
	}
	_, err = run.removeIf(func(job *spool.Job) bool {
		done, err := run.Published()
		return job == nil && done == 0 && err == nil
	})
	if diag.Is(err, diag.RunBusy) {
		return nil // someone has taken it up
	}
	return err
}
