package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/ticket"
	"evalctl/jobs/internal/trial"
)

const (
	// reconnectPatience is the most that a worker is given to come back after the server has.
	reconnectPatience = 5 * time.Second
	longestRenewal    = 5 * time.Second
)

// claim is what one worker tells the next about a trial. The server's count of deliveries cannot
// stand in for it: shutdowns, backoffs and outages raise that too.
type claim struct {
	Round int `json:"round"`
	// Worker began the trial and has not handed it back.
	Worker string `json:"worker,omitempty"`
	// Alone is set if that worker had no other trial, so that a crash is this one's own.
	Alone    bool `json:"alone,omitempty"`
	Crashes  int  `json:"crashes,omitempty"`
	Troubles int  `json:"troubles,omitempty"`
}

// delivery is a trial that this worker has been offered.
type delivery struct {
	*queue
	order
	msg       jetstream.Msg
	lease     time.Duration
	log       event.Log
	record    *record
	ticket    ticket.Ticket
	shelf     *shelf
	claim     claim
	revision  uint64 // of the claim
	recovered bool   // from a worker that died
	// stopRenewing and stopAnswering can be called more than once.
	stopRenewing, stopAnswering func()
}

// These are no failures: they end a delivery that is not to be executed here.
var (
	errStale     = errors.New("the trial is not wanted any more")
	errElsewhere = errors.New("the trial is for another worker")
)

// accept returns the task that msg asks for, or disposes of msg.
func (q *queue) accept(ctx context.Context, msg jetstream.Msg) (engine.Task, error) {
	d := &delivery{queue: q, msg: msg, lease: q.lease, stopAnswering: func() {}}
	err := decode("a message", msg.Data(), &d.order)
	if err != nil && !diag.Is(err, diag.FormatNewer) {
		q.warn(ctx, ticket.Foreign(err.Error()))
		return nil, msg.Term()
	}
	d.log = q.worker.Log.Run(d.RunID)
	// A renewal that is lost is made up for by the next.
	d.stopRenewing = engine.Every(min(d.lease/4, longestRenewal), func() { _ = msg.InProgress() })
	if err == nil {
		err = d.admit(ctx)
	}
	if err == nil {
		err = d.take(ctx)
	}
	switch {
	case err == nil:
		return d.execute, nil
	case errors.Is(err, errStale):
		d.acknowledge(ctx)
	case errors.Is(err, errElsewhere):
		d.handBack(d.lease)
	case remote(err):
		d.handBack(0)
		return nil, err
	case d.record == nil, diag.Is(err, diag.FormatNewer):
		d.skip(err)
	default:
		d.setAside(ctx, err)
	}
	return nil, nil
}

// skip leaves a run that cannot be read here to a worker that can, and says so once.
func (d *delivery) skip(reason error) {
	defer d.handBack(d.lease)
	instance := instanceIn(d.msg.Subject())
	if d.skipped[instance] {
		return
	}
	d.skipped[instance] = true
	if newer, ok := errors.AsType[*newerError](reason); ok {
		d.log.Event(event.JobSkip).Int("format_version", newer.version).Send()
	} else {
		d.log.Failure(event.WorkerWarning, reason).Send()
	}
}

// admit checks that the trial is wanted, and that its run was acknowledged for this fleet.
func (d *delivery) admit(ctx context.Context) (err error) {
	if d.record, err = d.readRecord(ctx, d.RunID); err != nil {
		return err
	}
	if r := d.record; r == nil || r.Instance != d.Instance || r.Round != d.Round || r.Stopped != nil || d.Trial < 0 || d.Trial >= r.Trials {
		return errStale
	}
	if err := d.readTicket(ctx); err != nil {
		return err
	}
	if d.shelf, err = d.openShelf(ctx, d.record); err != nil {
		return err
	}
	return d.checkUnfinished(ctx)
}

func (d *delivery) readTicket(ctx context.Context) error {
	identity, err := d.identity(ctx)
	if err != nil {
		return err
	}
	d.ticket, err = ticket.Read(d.record.Ticket, identity)
	if newer, ok := errors.AsType[*ticket.NewerError](err); ok {
		return &newerError{"the ticket", newer.Version}
	}
	if err == nil && d.ticket.RunID != d.RunID {
		return ticket.Foreign("it is the ticket of another run")
	}
	return err
}

func (d *delivery) checkUnfinished(ctx context.Context) error {
	finished, err := d.shelf.finished(ctx, d.Trial)
	if finished {
		return errStale
	}
	return err
}

// take claims the trial, unless its past rules that out.
func (d *delivery) take(ctx context.Context) error {
	if err := d.readClaim(ctx); err != nil {
		return err
	}
	crashed, err := d.investigate(ctx)
	switch {
	case err != nil:
		return err
	case d.claim.Round != d.Round:
		d.claim = claim{Round: d.Round}
	case crashed:
		d.claim.Crashes++
		d.recovered = true
		if d.claim.Crashes >= engine.CrashBudget && d.claim.Alone {
			return d.blame(ctx)
		}
	}
	return d.begin(ctx)
}

// begin records that this worker has the trial.
func (d *delivery) begin(ctx context.Context) error {
	d.claim.Worker, d.claim.Alone = d.worker.Name, d.claim.Crashes >= engine.CrashBudget-1
	if d.claim.Alone {
		d.awaitIdle(ctx)
		// That may have taken long.
		if err := d.admit(ctx); err != nil {
			return err
		}
		d.alone = true
	}
	stop, err := d.answer(nil, runningSubject(d.Instance), holdingSubject(d.Instance, d.Trial))
	if err == nil {
		d.stopAnswering, err = stop, ctx.Err()
	}
	if err == nil {
		// Were this cut off by a shutdown, it might be stored and look like a crash.
		err = d.writeClaim(context.WithoutCancel(ctx))
	}
	if conflict(err) {
		return errElsewhere
	}
	return err
}

// investigate finds out what became of a worker that began the trial and did not hand it back. It
// fails if that worker still has the trial, or has finished it.
func (d *delivery) investigate(ctx context.Context) (crashed bool, err error) {
	if !artifacts.IsPlain(d.claim.Worker) {
		return false, nil
	}
	alive := false
	for start := time.Now(); !alive && time.Since(start) < min(d.lease, reconnectPatience); {
		if alive, err = d.ask(ctx, workerSubject(d.claim.Worker)); err != nil {
			return false, err
		}
		// One that has just reconnected may not listen on all of its subjects yet.
		engine.Sleep(ctx, 100*time.Millisecond)
	}
	if alive {
		if held, err := d.ask(ctx, holdingSubject(d.Instance, d.Trial)); held || err != nil {
			return false, cmp.Or(err, errElsewhere)
		}
	}
	return !alive, d.checkUnfinished(ctx)
}

func (d *delivery) blame(ctx context.Context) error {
	run := d.cache.use(d)
	defer d.cache.release(run)
	if err := d.open(ctx, run); err != nil {
		return err
	}
	id := trial.NthID(d.Trial, run.cases)
	return diag.JobDead.Errorf("%d workers died executing case %q, repeat %d, of run %s; the last was %s, which had no other trial",
		d.claim.Crashes, id.Case, id.Repeat, d.RunID, d.claim.Worker).
		Hintf("see whether that case exhausts memory or kills its worker")
}

func (d *delivery) claimKey() string { return fmt.Sprintf("%s.%d", d.Instance, d.Trial) }

func (d *delivery) readClaim(ctx context.Context) error {
	entry, err := d.claims.Get(ctx, d.claimKey())
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if d.revision = entry.Revision(); json.Unmarshal(entry.Value(), &d.claim) != nil {
		d.claim = claim{}
	}
	return nil
}

// writeClaim gives a [conflict] if another worker has claimed the trial since it was read.
func (d *delivery) writeClaim(ctx context.Context) error {
	data, _ := json.Marshal(d.claim) // it holds only strings and numbers
	revision, err := d.claims.Update(ctx, d.claimKey(), data, d.revision)
	if err == nil {
		d.revision = revision
	}
	return err
}

func (d *delivery) letGo() {
	d.stopRenewing()
	d.stopAnswering()
}

// acknowledge removes the message. If that fails, the next worker to get it does the same.
func (d *delivery) acknowledge(ctx context.Context) {
	defer d.letGo()
	_ = d.msg.DoubleAck(ctx)
}

// handBack has the message offered again after a delay. If that fails, its lease runs out.
func (d *delivery) handBack(delay time.Duration) {
	d.letGo()
	_ = d.msg.NakWithDelay(delay)
}

// setAside stops the run as dead.
func (d *delivery) setAside(ctx context.Context, reason error) {
	stopped, err := d.stop(ctx, d.record, diag.First(reason))
	if stopped {
		d.log.Failure(event.JobDead, reason).Send()
	}
	if err != nil && !diag.Is(err, diag.RunNotFound) {
		d.warn(ctx, err)
		d.handBack(time.Second)
		return
	}
	d.acknowledge(ctx)
}
