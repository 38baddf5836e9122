package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/ticket"
	"evalctl/spool"
)

// WorkerOptions configure a worker. The zero value serves the default queue.
type WorkerOptions struct {
	Queues []string
	Slots  int // 0 is one for each CPU, up to 4
	// Drain ends the worker once no job is due.
	Drain bool
	// Grace is how long running trials may go on once the worker is told to stop. Closing Abort
	// ends it early.
	Grace time.Duration
	Abort <-chan struct{}
	// WorkDir holds the trials' workspaces. Empty is the system's temporary directory.
	WorkDir string
	// MinFreeDisk is the free space, in bytes, below which no trial starts.
	MinFreeDisk int64
	// MetricsFile, if set, is kept current in the Prometheus text format.
	MetricsFile string
	// Log, if set, gets one JSON line for each of [Events]. It must be safe for concurrent use.
	Log io.Writer
	// Version is announced as the worker's.
	Version string
	// Ready, if set, is called once the worker is serving.
	Ready func()
}

// Event describes one kind of line in a worker's or a run's log.
type Event struct {
	Name    string `json:"event"`
	Level   string `json:"level"`
	Message string `json:"message"`
	Fields  string `json:"fields"` // beyond time, level, message, event and worker
}

// Events lists every event.
func Events() []Event {
	var events []Event
	for _, k := range event.Registry() {
		events = append(events, Event{string(k.Name), k.Level.String(), k.Message, k.Fields})
	}
	return events
}

// Work serves the spool until ctx ends, and then hands its unfinished jobs back. Any number of
// workers can share a spool.
func (s Store) Work(ctx context.Context, o WorkerOptions) error {
	w, err := engine.NewWorker(engine.Config(o), s.Dir)
	if err != nil {
		return err
	}
	return w.Work(ctx, s.spoolDir(), func() (engine.Queue, error) { return s.openQueue(ctx, w) })
}

// queue is the spool as a source of trials.
type queue struct {
	store    Store
	worker   *engine.Worker
	spool    *spool.Spool
	watcher  *spool.Watcher
	presence io.Closer
	changed  engine.Signal
	// stopChores ends the periodic work, and stopWaiting any wait for disk space.
	stopChores  func()
	waiting     context.Context
	stopWaiting func()
	finishing   sync.WaitGroup
	// restUntil is when to claim jobs again after trouble. It belongs to the caller of Next.
	restUntil time.Time

	mu   sync.Mutex
	held []*heldJob // best first
}

func (s Store) openQueue(ctx context.Context, w *engine.Worker) (*queue, error) {
	q := &queue{store: s, worker: w, changed: engine.NewSignal()}
	var err error
	if q.spool, err = s.openSpool(); err != nil {
		return nil, err
	}
	q.watcher, err = q.spool.Watch(w.Queues, func(name, why string) {
		w.Log.Run(name).Failure(event.JobDead, ticket.Foreign(why)).Send()
	})
	if err != nil {
		return nil, spoolError(err)
	}
	me, err := json.Marshal(Worker{w.Name, os.Getpid(), ticket.User(), w.Version, w.Queues, w.Slots, w.Started.UTC()})
	if err == nil {
		q.presence, err = q.spool.Register(w.Name, me)
	}
	if err != nil {
		return nil, errors.Join(err, q.watcher.Close())
	}
	q.waiting, q.stopWaiting = context.WithCancel(ctx)
	// Each job goes back as soon as its own trials have ended, and not with the worker's last.
	context.AfterFunc(q.waiting, q.haltAll)
	q.startChores()
	return q, nil
}

func (q *queue) Backlog() (int, time.Time) { return q.watcher.Backlog() }

func (q *queue) Close() {
	q.stopChores()
	q.stopWaiting()
	q.haltAll()
	q.finishing.Wait()
	q.sweep()
	q.warn(errors.Join(q.presence.Close(), q.watcher.Close()))
}

func (q *queue) haltAll() {
	for _, h := range q.heldJobs() {
		h.run.Halt(engine.Interrupted(h.key.ID))
	}
}

func (q *queue) warn(err error) {
	if err != nil {
		q.worker.Log.Failure(event.WorkerWarning, err).Send()
	}
}
