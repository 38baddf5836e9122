package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/ticket"
)

const (
	defaultLease  = 30 * time.Second
	shortestLease = time.Second
	// pullPatience is short because a pull is never abandoned: its message would sit out a lease.
	pullPatience = 300 * time.Millisecond
	troublePause = 250 * time.Millisecond
	// warningPeriod is how often trouble that lasts is logged.
	warningPeriod = 30 * time.Second
	chorePeriod   = 30 * time.Second
)

// Work serves the fleet's queues until ctx ends, and then hands its unfinished trials back. It
// keeps snapshots, and results on their way to the server, under cache. The server must answer at
// the start; after that Work outlasts any outage.
func Work(ctx context.Context, o Options, cache jobs.Store, w jobs.WorkerOptions) error {
	address, err := o.address()
	if err != nil {
		return err
	}
	if o.Lease != 0 && o.Lease < shortestLease {
		return diag.Usage.Errorf("--fleet-lease %s is too short to be renewed in time", o.Lease).Hintf("give %s or more", shortestLease)
	}
	worker, err := engine.NewWorker(engine.Config(w), cache.Dir)
	if err != nil {
		return err
	}
	// A stop that comes during the start is no failure.
	return worker.Work(ctx, address, func() (engine.Queue, error) { return openQueue(context.WithoutCancel(ctx), o, worker) })
}

// queue is the fleet as a source of trials.
type queue struct {
	*Fleet
	worker     *engine.Worker
	cache      *cache
	stopChores func()

	// These belong to the goroutine that calls Next.
	wantedLease time.Duration
	lease       time.Duration
	consumers   []jetstream.Consumer // nil until joined
	turn        int
	skipped     map[string]bool // instances that this worker cannot read, and leaves in the queue
	alone       bool            // the last task must not get company

	mu        sync.Mutex
	troubles  int // this worker's own failures, in a row
	restUntil time.Time
	warned    time.Time
}

func openQueue(ctx context.Context, o Options, w *engine.Worker) (*queue, error) {
	f, err := Connect(ctx, o)
	if err != nil {
		return nil, err
	}
	q := &queue{Fleet: f, worker: w, wantedLease: o.Lease, skipped: map[string]bool{}}
	if q.cache, err = openCache(f, w.StateDir); err == nil {
		err = q.join(ctx)
	}
	if err == nil {
		err = q.announce()
	}
	if err != nil {
		defer f.Close()
		return nil, f.explain(ctx, err)
	}
	q.stopChores = engine.Every(chorePeriod, func() {
		q.cache.tidy()
		w.Sweep()
	})
	return q, nil
}

func queueSubjects(name string) string { return workPrefix + token(name) + ".>" }

// instanceIn reads the subject of a trial's message, which is the same in every format.
func instanceIn(subject string) string {
	_, rest, _ := strings.Cut(strings.TrimPrefix(subject, workPrefix), ".")
	instance, _, _ := strings.Cut(rest, ".")
	return instance
}

// join finds or makes the consumer of each of the worker's queues.
func (q *queue) join(ctx context.Context) error {
	var consumers []jetstream.Consumer
	var lease time.Duration
	for _, name := range q.worker.Queues {
		c, err := q.work.Consumer(ctx, token(name))
		if errors.Is(err, jetstream.ErrConsumerNotFound) || err == nil && q.wantedLease != 0 && c.CachedInfo().Config.AckWait != q.wantedLease {
			c, err = q.work.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
				Durable: token(name), FilterSubject: queueSubjects(name), AckPolicy: jetstream.AckExplicitPolicy,
				AckWait: cmp.Or(q.wantedLease, defaultLease), MaxAckPending: -1, MaxWaiting: 1 << 16,
			})
		}
		if err != nil {
			return err
		}
		wait := c.CachedInfo().Config.AckWait
		consumers, lease = append(consumers, c), min(cmp.Or(lease, wait), wait)
	}
	// The lease is asked for once, or workers that differ would take turns to set it.
	q.consumers, q.lease, q.wantedLease = consumers, lease, 0
	return nil
}

func (q *queue) announce() error {
	w := q.worker
	me, err := json.Marshal(jobs.Worker{
		Name: w.Name, PID: os.Getpid(), User: ticket.User(), Version: w.Version, Queues: w.Queues, Slots: w.Slots, Started: w.Started.UTC(),
	})
	if err != nil {
		return err
	}
	subjects := []string{workersSubject, workerSubject(w.Name)}
	for _, name := range w.Queues {
		subjects = append(subjects, servingSubject(name))
	}
	if _, err := q.answer(me, subjects...); err != nil {
		return err
	}
	return q.conn.Flush()
}

// Next takes one message at a time until it has a trial to execute.
func (q *queue) Next(ctx context.Context) (engine.Task, error) {
	if q.alone {
		q.awaitIdle(ctx)
		q.alone = false
	}
	for q.rest(ctx) && q.worker.AwaitSpace(ctx) {
		msg, err := q.pull(ctx)
		var task engine.Task
		switch {
		case msg != nil:
			task, err = q.accept(ctx, msg)
		case err == nil && q.worker.Drain && q.drained(ctx):
			return nil, nil
		}
		if task != nil {
			return task, nil
		}
		if err != nil {
			q.warn(ctx, err)
			q.consumers = nil
			engine.Sleep(ctx, troublePause)
		}
	}
	return nil, nil
}

// pull gives the queues turns, and waits only if none has a message.
func (q *queue) pull(ctx context.Context) (jetstream.Msg, error) {
	if q.consumers == nil {
		// The server may have come back empty.
		if _, err := setUp(ctx, q.js); err != nil {
			return nil, err
		}
		if err := q.join(ctx); err != nil {
			return nil, err
		}
	}
	for i := 0; ; i++ {
		q.turn = (q.turn + 1) % len(q.consumers)
		c, last := q.consumers[q.turn], i == len(q.consumers)
		var batch jetstream.MessageBatch
		var err error
		if last {
			batch, err = c.Fetch(1, jetstream.FetchMaxWait(pullPatience))
		} else {
			batch, err = c.FetchNoWait(1)
		}
		if err != nil {
			return nil, err
		}
		if msg := <-batch.Messages(); msg != nil || batch.Error() != nil || last {
			return msg, batch.Error()
		}
	}
}

// drained counts trials that other workers have as work, since those may yet come back.
func (q *queue) drained(ctx context.Context) bool {
	for _, name := range q.worker.Queues {
		info, err := q.work.Info(ctx, jetstream.WithSubjectFilter(queueSubjects(name)))
		if err != nil {
			return false
		}
		for subject := range info.State.Subjects {
			if !q.skipped[instanceIn(subject)] {
				return false
			}
		}
	}
	return true
}

func (q *queue) awaitIdle(ctx context.Context) {
	for busy, _ := q.worker.Stats(); busy > 0 && engine.Sleep(ctx, 20*time.Millisecond); {
		busy, _ = q.worker.Stats()
	}
}

// rest keeps a worker that is in trouble from taking what others could execute.
func (q *queue) rest(ctx context.Context) bool {
	q.mu.Lock()
	pause := time.Until(q.restUntil)
	q.mu.Unlock()
	return pause <= 0 || engine.Sleep(ctx, pause)
}

// noteTrouble records whether a trial met the worker's own trouble.
func (q *queue) noteTrouble(met bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !met {
		q.troubles = 0
		return
	}
	q.restUntil = time.Now().Add(engine.Backoff(1 + q.troubles/q.worker.Slots))
	q.troubles++
}

func (q *queue) warn(ctx context.Context, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil && ctx.Err() == nil && time.Since(q.warned) > warningPeriod {
		q.warned = time.Now()
		q.worker.Log.Failure(event.WorkerWarning, q.explain(ctx, err)).Send()
	}
}

// Backlog counts trials that no worker has taken yet.
func (q *queue) Backlog() (depth int, oldest time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), answerPatience)
	defer cancel()
	for _, name := range q.worker.Queues {
		c, err := q.work.Consumer(ctx, token(name))
		if err != nil {
			continue
		}
		info := c.CachedInfo()
		depth += int(info.NumPending)
		next, err := q.work.GetMsg(ctx, info.Delivered.Stream+1, jetstream.WithGetMsgSubject(queueSubjects(name)))
		if err == nil && (oldest.IsZero() || next.Time.Before(oldest)) {
			oldest = next.Time
		}
	}
	return depth, oldest
}

func (q *queue) Close() {
	q.stopChores()
	q.cache.close()
	q.worker.Sweep()
	q.Fleet.Close()
}
