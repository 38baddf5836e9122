package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/trial"
)

// lastWords is how long a trial that is cut off may go on talking to the server.
const lastWords = 3 * time.Second

// execute is the task: one attempt, committed or handed back.
func (d *delivery) execute(ctx context.Context, slot *trial.Slot) artifacts.Status {
	ctx, cutOff := context.WithCancelCause(ctx)
	defer cutOff(nil)
	talking, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, hangUp) })
	run := d.cache.use(d)
	defer d.cache.release(run)
	stopWatching := context.AfterFunc(run.wanted, func() { cutOff(engine.Canceled(d.RunID)) })
	defer stopWatching()

	if err := d.open(ctx, run); err != nil {
		d.leavePending(talking, whyCut(ctx, d.RunID, err))
		return ""
	}
	status, err := d.attempt(ctx, talking, run, slot)
	if err != nil {
		d.leavePending(talking, err)
	}
	return status
}

// open prepares the run. A recovery is logged here, since only the run knows the case's name.
func (d *delivery) open(ctx context.Context, run *openRun) error {
	err := d.cache.prepare(ctx, run, d)
	if d.recovered {
		line := d.log.Event(event.JobRecover).Int("crashes", d.claim.Crashes)
		if err == nil {
			id := trial.NthID(d.Trial, run.cases)
			line.Str("case_id", id.Case).Int("repeat", id.Repeat)
		}
		line.Send()
	}
	return err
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
	named := event.Trial(trial.NthID(d.Trial, run.cases), key.Attempt)
	d.log.Also(&lines).Event(event.TrialStart).Func(named).Int("slot", slot.Index).Send()
	t, err := run.executor.Execute(ctx, slot, key)
	var place uint64
	if err == nil {
		defer func() { _ = os.RemoveAll(t.Dir) }() // what resists goes with the run's copy
		place, err = d.commit(talking, t, engine.WillRetry(t, run.Info.Parameters), &lines)
	}
	if err != nil && (t == nil || !remote(err)) {
		// It may quote what the runner wrote. With a code in front, it cannot pass for the server's.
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
	won := place > 0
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
	d.logFinish(t, int(place))
	return t.Verdict.Status, nil
}

func (d *delivery) nextAttempt(ctx context.Context, run *openRun) (trial.Key, error) {
	key := trial.Nth(d.Trial, len(run.cases))
	for ; key.Attempt <= run.Info.Parameters.Retries; key.Attempt++ {
		if r, err := d.shelf.retried(ctx, d.Trial, key.Attempt); r == nil {
			return key, err
		}
	}
	return key, nil
}

// commit stores a finished attempt, however long the server is away, and answers as [shelf.commit].
func (d *delivery) commit(ctx context.Context, t *artifacts.Trial, retried bool, lines *strings.Builder) (place uint64, err error) {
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
		return 0, err
	}
	err = d.persist(ctx, func() (err error) {
		place, err = d.shelf.commit(ctx, r, !retried)
		return err
	})
	if err == nil && place == 0 {
		_ = d.shelf.files.Delete(ctx, r.Object) // or else it goes when the run is pruned
	}
	return place, err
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

// logFinish tells only how many trials are done. How they went would take reading every result.
func (d *delivery) logFinish(t *artifacts.Trial, done int) {
	progress := func(e *zerolog.Event) {
		e.Dict("progress", e.CreateDict().Int("total", d.record.Trials).Int("done", done))
	}
	d.log.Event(event.TrialFinish).Func(event.Outcome(t)).Func(progress).Send()
	if done == d.record.Trials {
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
	case diag.Is(err, diag.Storage) && d.claim.Troubles+1 < engine.MaxTroubles:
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
