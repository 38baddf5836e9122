package jobs

import (
	"errors"
	"syscall"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/ticket"
	"evalctl/spool"
)

// heldJob is a job that this worker has claimed.
type heldJob struct {
	key spool.Key
	run *engine.Run
	// control belongs to the goroutine that calls Next, and starved to the chores.
	control engine.Control
	starved bool
}

// errCompleted is no failure: the job's last worker died between the manifest and the move.
var errCompleted = errors.New("the run is already complete")

// claimNext deals with the best waiting job, if want accepts it, and reports whether there was one.
// It fails only if the spool has become unsafe.
func (q *queue) claimNext(want func(spool.Key) bool) (bool, error) {
	if time.Now().Before(q.restUntil) {
		return false, nil
	}
	job, err := q.watcher.Take(want)
	if job != nil {
		err = q.consider(job)
	}
	if errors.Is(err, spool.ErrUnsafe) {
		return false, spoolError(err)
	}
	if err != nil {
		q.warn(err)
		q.restUntil = time.Now().Add(troublePause)
		time.AfterFunc(troublePause, q.changed.Send)
	}
	return job != nil, nil
}

// consider starts, refuses or passes over a job. An error is trouble that any job would meet.
func (q *queue) consider(job *spool.Job) error {
	t, err := q.readTicket(job)
	if newer, ok := errors.AsType[*ticket.NewerError](err); ok {
		q.worker.Log.Run(job.ID).Event(event.JobSkip).Int("format_version", newer.Version).Send()
		q.watcher.Skip(job)
		return nil
	}
	if err == nil {
		if !q.tryClaim(job) {
			q.watcher.Postpone(job)
			return nil
		}
		err = q.start(job, t)
	}
	switch {
	case err == nil:
	case errors.Is(err, errCompleted):
		settle(job, nil, q.worker.Log)
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE), errors.Is(err, syscall.ENOMEM), atomicfile.IsFull(err):
		settle(job, diag.JobTransient.Errorf("%v", err), q.worker.Log)
		return err
	default:
		settle(job, err, q.worker.Log)
	}
	return nil
}

func (q *queue) tryClaim(job *spool.Job) bool {
	// Whoever resumes a run by way of a link to its directory has the run without its job.
	if atomicfile.Locked(q.store.runDir(job.ID)) {
		return false
	}
	err := claim(job)
	q.warn(err)
	return err == nil
}

func (q *queue) readTicket(job *spool.Job) (ticket.Ticket, error) {
	payload, err := job.Payload()
	if err != nil {
		return ticket.Ticket{}, err
	}
	t, err := ticket.Read(payload, q.spool.ID())
	if err == nil && (job.Queue == "" || t.RunID != job.ID) {
		err = ticket.Foreign("its name is not that of the job that it holds")
	}
	return t, err
}

// start opens the run of a claimed job for execution.
func (q *queue) start(job *spool.Job, t ticket.Ticket) error {
	due := job.Created
	if job.NotBefore.After(due) {
		due = job.NotBefore
	}
	q.worker.Log.Run(job.ID).Event(event.JobClaim).Func(event.Claim(job.Queue, job.Priority, t.Acknowledgment, due)).Send()
	run, err := artifacts.Open(q.store.runDir(job.ID))
	if err == nil {
		err = t.Admit(run)
	}
	if err != nil {
		return err
	}
	lock, err := run.Lock()
	if err != nil {
		return err
	}
	h, err := q.open(job.Key, run)
	if err != nil {
		lock.Unlock()
		return err
	}
	q.hold(h)
	q.finishing.Go(func() {
		defer q.drop(h)
		q.finish(job, h.run, lock)
	})
	return nil
}

func (q *queue) open(key spool.Key, run *artifacts.Run) (h *heldJob, err error) {
	if run.Completed() {
		return nil, errCompleted
	}
	h = &heldJob{key: key}
	if h.control, err = engine.ReadControl(run); err != nil {
		return nil, err
	}
	if h.control.Alone {
		// That was on another worker, which did not crash.
		h.control.Alone = false
		q.warn(h.control.Write(run))
	}
	h.run, err = engine.Open(run, q.worker.Pool, q.changed.Send)
	return h, err
}

// finish waits for the run to end, and moves its job on.
func (q *queue) finish(job *spool.Job, run *engine.Run, lock *atomicfile.Lock) {
	started := time.Now()
	report, err := run.Wait(q.waiting)
	lock.Unlock()
	if !settle(job, err, q.worker.Log) || err != nil {
		return
	}
	q.worker.Log.Run(job.ID).Event(event.JobFinish).Str("status", string(Completed)).
		Func(event.Progress(report.Run.StatusCounts, report.Run.TrialCount)).
		Str("report_hash", report.ReportHash).Int64("duration_ms", time.Since(started).Milliseconds()).Send()
}
