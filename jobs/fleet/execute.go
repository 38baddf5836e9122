package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/trial"
)

const (
	cancelPeriod = 500 * time.Millisecond
	// lastWords is how long a trial that is cut off may go on talking to the server.
	lastWords = 3 * time.Second
	// maxTroubles is how often workers fail at a trial, other than for lack of space or of the
	// server, before its run is given up.
	maxTroubles = 5
)

// execute is the task: one attempt, committed or handed back.
func (d *delivery) execute(ctx context.Context, slot *trial.Slot) artifacts.Status {
	ctx, cutOff := context.WithCancelCause(ctx)
	defer cutOff(nil)
	talking, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, hangUp) })
	stopWatching := engine.Every(cancelPeriod, func() { d.checkCancel(ctx, cutOff) })
	defer func() {
		cutOff(nil)
		stopWatching()
	}()

	run, err := d.cache.acquire(ctx, d)
	if err != nil {
		d.leavePending(talking, whyCut(ctx, d.RunID, err))
		return ""
	}
	defer d.cache.release(run)
	status, err := d.attempt(ctx, talking, run, slot)
	if err != nil {
		d.leavePending(talking, err)
	}
	return status
}

func (d *delivery) checkCancel(ctx context.Context, cutOff context.CancelCauseFunc) {
	if r, err := d.reload(ctx, d.record); diag.Is(err, diag.RunNotFound) || err == nil && r.canceled() {
		cutOff(engine.Canceled(d.RunID))
	}
}

// whyCut replaces an error that only comes of being cut off with the reason for that.
func whyCut(ctx context.Context, id string, err error) error {
	switch cause := context.Cause(ctx); {
	case diag.Is(cause, diag.JobCanceled):
		return cause
	case cause != nil, errors.Is(err, trial.ErrShutdown):
		return engine.Interrupted(id)
	}
	return err
}

// attempt executes the trial until ctx ends and commits it until talking does. Unless it fails, it
// disposes of the message.
func (d *delivery) attempt(ctx, talking context.Context, run *openRun, slot *trial.Slot) (artifacts.Status, error) {
	key, err := d.nextAttempt(ctx, run)
	if err != nil {
		return "", whyCut(ctx, d.RunID, err)
	}
	var lines strings.Builder
	named := event.Trial(trialID(run.cases, d.Trial), key.Attempt)
	d.log.Also(&lines).Event(event.TrialStart).Func(named).Int("slot", slot.Index).Send()
	t, err := run.executor.Execute(ctx, slot, key)
	won := false
	if err == nil {
		defer func() { _ = os.RemoveAll(t.Dir) }() // what resists goes with the run's copy
		won, err = d.commit(talking, t, engine.WillRetry(t, run.Info.Parameters), &lines)
	} else {
		// With a code in front, it cannot pass for trouble with the server.
		coded := *diag.First(err)
		coded.Message = run.executor.Redact(coded.Message)
		err = errors.Join(&coded, err)
	}
	if err != nil {
		err = whyCut(ctx, d.RunID, err)
		d.log.Failure(event.TrialPending, err).Func(named).Send()
		return "", err
	}
	d.noteTrouble(false)
	if !won {
		d.log.Failure(event.WorkerWarning, diag.RunConflict.Errorf("another worker's result came first; this one is discarded")).Func(named).Send()
	}
	if engine.WillRetry(t, run.Info.Parameters) {
		d.retryLater(talking, t, won)
		return "", nil
	}
	d.acknowledge(talking)
	if !won {
		return "", nil
	}
	d.logFinish(talking, run, t)
	return t.Verdict.Status, nil
}

func (d *delivery) nextAttempt(ctx context.Context, run *openRun) (trial.Key, error) {
	key := trial.Key{Case: d.Trial % len(run.cases), Repeat: d.Trial/len(run.cases) + 1, Attempt: 1}
	for ; key.Attempt <= run.Info.Parameters.Retries; key.Attempt++ {
		if r, err := d.shelf.retried(ctx, d.Trial, key.Attempt); r == nil {
			return key, err
		}
	}
	return key, nil
}

// commit stores a finished attempt, however long the server is away, and reports whether it counts.
func (d *delivery) commit(ctx context.Context, t *artifacts.Trial, retried bool, lines *strings.Builder) (won bool, err error) {
	name := event.TrialFinish
	if retried {
		name = event.TrialRetry
	}
	event.New(lines, d.worker.Name).Run(d.RunID).Event(name).Func(event.Outcome(t)).Send()
	r := result{
		Trial: d.Trial, Attempt: t.Verdict.Attempt, Status: t.Verdict.Status,
		Object: fmt.Sprintf("%d-%s", d.Trial, randomName()), Log: lines.String(),
	}
	if err := d.persist(ctx, func() error { return d.upload(ctx, d.shelf.files, r.Object, t.Dir) }); err != nil {
		return false, err
	}
	err = d.persist(ctx, func() (err error) {
		won, err = d.shelf.commit(ctx, r, !retried)
		return err
	})
	if err == nil && !won {
		_ = d.shelf.files.Delete(ctx, r.Object) // or else it goes when the run is pruned
	}
	return won, err
}

// persist repeats a request until the server has answered it or ctx ends.
func (d *delivery) persist(ctx context.Context, request func() error) error {
	for pause := troublePause; ; {
		err := request()
		if !remote(err) || conflict(err) {
			return err
		}
		d.warn(ctx, err)
		if d.conn.IsConnected() {
			// It is there and refuses, perhaps for lack of space: do not flood it.
			pause = min(2*pause, time.Minute)
		}
		if !engine.Sleep(ctx, pause) {
			return err
		}
	}
}

func (d *delivery) logFinish(ctx context.Context, run *openRun, t *artifacts.Trial) {
	counts, last := run.tally(ctx, d.shelf)
	progress := event.Progress(counts, d.record.Trials)
	d.log.Event(event.TrialFinish).Func(event.Outcome(t)).Func(progress).Send()
	if counts.Total() == d.record.Trials && last == d.Trial {
		d.log.Event(event.JobFinish).Str("status", string(jobs.Completed)).Func(progress).
			Int64("duration_ms", time.Since(d.ticket.Enqueued).Milliseconds()).Send()
	}
}

func (d *delivery) retryLater(ctx context.Context, t *artifacts.Trial, won bool) {
	pause := engine.Backoff(t.Verdict.Attempt)
	if won {
		d.log.Event(event.TrialRetry).Func(event.Outcome(t)).Int64("backoff_ms", pause.Milliseconds()).Send()
	}
	d.claim = claim{Round: d.Round}
	d.release(ctx, pause)
}

// leavePending handles whatever is not the trial's own doing, and so never becomes a verdict.
func (d *delivery) leavePending(ctx context.Context, err error) {
	name := event.JobRelease
	switch {
	case diag.Is(err, diag.JobCanceled):
		name = event.JobCancel
	case diag.Is(err, diag.RunInterrupted):
	case remote(err), atomicfile.IsFull(err):
		d.noteTrouble(true)
	case diag.Is(err, diag.Storage) && d.claim.Troubles+1 < maxTroubles:
		d.noteTrouble(true)
		d.claim.Troubles++
	default:
		reason := *diag.First(err)
		reason.Message = "on worker " + d.worker.Name + ": " + reason.Message
		d.setAside(ctx, &reason)
		d.unclaim(ctx)
		return
	}
	d.log.Failure(name, d.explain(ctx, err)).Send()
	d.release(ctx, 0)
}

// unclaim records that the trial was given up, which is no crash.
func (d *delivery) unclaim(ctx context.Context) bool {
	d.claim.Worker, d.claim.Alone = "", false
	return d.persist(ctx, func() error { return d.writeClaim(ctx) }) == nil
}

// release offers the trial to the next worker after a delay.
func (d *delivery) release(ctx context.Context, delay time.Duration) {
	if !d.unclaim(ctx) {
		// The message may be another worker's by now, and must not be taken from it.
		d.letGo()
		return
	}
	d.handBack(delay)
}
