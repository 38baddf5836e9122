package engine

import (
	"context"
	"sync"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/trial"
)

const (
	cancelPeriod = 200 * time.Millisecond
	// syncPeriod is the most finished work that a power cut can take.
	syncPeriod = time.Second
)

// Run is a run that this process is executing. It is safe for concurrent use.
type Run struct {
	*artifacts.Run
	// Progress, if set before the first trial, is told the counts after each, by one at a time.
	Progress func(artifacts.Counts)

	pool     *Pool
	wake     func()
	executor *trial.Executor
	ids      []string
	events   *event.File
	log      event.Log
	// live ends when the running trials are to be cut off.
	live   context.Context
	cutOff func()
	// settled is closed when no trial is running and none will start.
	settled chan struct{}

	mu        sync.Mutex
	ledger    *ledger
	running   int
	troubles  int               // the harness's own failures, in a row
	failures  map[trial.Key]int // and for each trial
	restUntil time.Time
	halted    error
}

// Open prepares to execute, on pool, what is left of a run whose lock the caller holds. Wake is
// called, and must not block, whenever [Run.Take] may answer differently.
func Open(run *artifacts.Run, pool *Pool, wake func()) (*Run, error) {
	cases, err := run.Cases()
	if err != nil {
		return nil, err
	}
	r := &Run{Run: run, pool: pool, wake: wake, ids: make([]string, len(cases)), settled: make(chan struct{}), failures: map[trial.Key]int{}}
	for i, c := range cases {
		r.ids[i] = c.ID
	}
	if r.executor, err = trial.Open(run); err != nil {
		return nil, err
	}
	if r.ledger, err = recoverLedger(run, r.ids); err != nil {
		r.executor.Close()
		return nil, err
	}
	r.events = &event.File{Path: run.EventsPath()}
	r.log = pool.Log.Run(run.Info.RunID).Also(r.events)
	r.live, r.cutOff = context.WithCancel(context.Background())
	r.logProgress(event.RunStart, nil)
	r.checkCancel()
	r.update(func() {})
	return r, nil
}

// State tells how the finished trials went, and how many are running.
func (r *Run) State() (finished artifacts.Counts, running int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledger.counts, r.running
}

// Settled is closed when no trial is running and none will start.
func (r *Run) Settled() <-chan struct{} { return r.settled }

// Take returns a trial to start now, or nil.
func (r *Run) Take() Task {
	r.mu.Lock()
	defer r.mu.Unlock()
	if share := r.Info.Parameters.Jobs; r.halted != nil || share > 0 && r.running >= share || time.Now().Before(r.restUntil) {
		return nil
	}
	key, ok := r.ledger.take()
	if !ok {
		return nil
	}
	r.running++
	return func(ctx context.Context, slot *trial.Slot) artifacts.Status { return r.execute(ctx, slot, key) }
}

// Halt lets no more trials start. The first reason given is the one that [Run.Wait] returns.
func (r *Run) Halt(reason error) { r.update(func() { r.halt(reason) }) }

func (r *Run) halt(reason error) {
	if r.halted == nil {
		r.halted = reason
	}
}

// update changes the run's state, and draws the consequences.
func (r *Run) update(change func()) {
	defer r.wake()
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if reason := r.ledger.limitReached(); reason != nil {
		r.halt(reason)
	}
	select {
	case <-r.settled:
	default:
		if r.running == 0 && (r.halted != nil || r.ledger.complete()) {
			close(r.settled)
		}
	}
}

func (r *Run) checkCancel() {
	if CancelRequested(r.Run) {
		// It outranks a shutdown or a limit, which would let the job be taken up again.
		r.update(func() { r.halted = Canceled(r.Info.RunID) })
		r.cutOff()
	}
}

// Canceled is the reason of a run that was canceled.
func Canceled(id string) *diag.Error { return diag.JobCanceled.Errorf("run %s was canceled", id) }

// Wait sees the run to its end. It completes a run whose trials are all done; otherwise it makes
// what is done durable and returns why the rest is not. Ending ctx only ends a wait for space.
func (r *Run) Wait(ctx context.Context) (*artifacts.Report, error) {
	stopWatching := Every(cancelPeriod, r.checkCancel)
	// The last sync reports a failure of these too.
	stopSyncing := Every(syncPeriod, func() { _ = r.Sync() })
	<-r.settled
	stopWatching()
	stopSyncing()
	r.cutOff()
	r.executor.Close()

	r.mu.Lock()
	complete, reason := r.ledger.complete(), r.halted
	r.mu.Unlock()
	if !complete {
		r.logProgress(event.RunStop, reason)
		r.events.Close()
		if err := r.Sync(); err != nil && !atomicfile.IsFull(err) {
			return nil, err
		}
		return nil, reason
	}
	r.logProgress(event.RunFinish, nil)
	r.events.Close()
	clearControl(r.Run)
	for {
		report, err := r.Complete()
		if !atomicfile.IsFull(err) || !r.pool.AwaitRoom(ctx) {
			return report, err
		}
	}
}

func (r *Run) logProgress(name event.Name, reason error) {
	finished, _ := r.State()
	r.log.Failure(name, reason).Func(event.Progress(finished, r.Info.TrialCount())).Send()
}
