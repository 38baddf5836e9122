package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/spec"
)

// DefaultQueue is the queue of a job or a worker that names none.
const DefaultQueue = "default"

const maxQueueName = 64

// CheckQueue refuses a queue name that is not plain.
func CheckQueue(name string) error {
	if err := spec.CheckName("queue", name); err != nil {
		return err
	}
	if len(name) > maxQueueName {
		return diag.Usage.Errorf("queue name %q is over the limit of %d bytes", name, maxQueueName).Hintf("choose a shorter one")
	}
	return nil
}

// NewSchedule is the schedule of a job that is queued now. An empty queue is the default one.
func NewSchedule(queue string, priority int, notBefore time.Time) (*artifacts.Schedule, error) {
	s := &artifacts.Schedule{Queue: cmp.Or(queue, DefaultQueue), Priority: priority, Enqueued: time.Now().UTC()}
	if notBefore.After(s.Enqueued) {
		s.NotBefore = notBefore.UTC()
	}
	return s, CheckQueue(s.Queue)
}

// Queue is a [Source] that others add to.
type Queue interface {
	Source
	// Backlog tells how many jobs wait, and since when the oldest has.
	Backlog() (depth int, oldest time.Time)
	// Close hands back what is unfinished. No task is running when it is called.
	Close()
}

// Worker is a pool that serves a queue as a daemon.
type Worker struct {
	*Pool
	Name    string
	Started time.Time
}

// NewWorker returns a worker whose results go to the disk of stateDir.
func NewWorker(c Config, stateDir string) (*Worker, error) {
	if len(c.Queues) == 0 {
		c.Queues = []string{DefaultQueue}
	}
	for _, queue := range c.Queues {
		if err := CheckQueue(queue); err != nil {
			return nil, err
		}
	}
	pool, err := NewPool(c)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	if !artifacts.IsPlain(host) {
		host = "worker"
	}
	// Containers that share a spool may have the same host name and pid.
	name := fmt.Sprintf("%s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4]))
	pool.Log, pool.StateDir = event.New(c.Log, name), stateDir
	return &Worker{Pool: pool, Name: name, Started: time.Now()}, nil
}

// Work serves the queue that open returns until ctx ends or it is drained. Source says, for the
// log, where that queue is.
func (w *Worker) Work(ctx context.Context, source string, open func() (Queue, error)) (err error) {
	w.Log.Event(event.WorkerStart).Str("code", string(diag.Unsandboxed)).Str("version", w.Version).
		Strs("queues", w.Queues).Int("slots", w.Slots).Str("source", source).Send()
	defer func() {
		if err != nil {
			w.Log.Failure(event.WorkerFail, err).Send()
		}
		w.Log.Event(event.WorkerStop).Int64("duration_ms", time.Since(w.Started).Milliseconds()).Send()
	}()
	queue, err := open()
	for atomicfile.IsFull(err) {
		if !w.AwaitRoom(ctx) {
			return nil
		}
		queue, err = open()
	}
	if err != nil {
		return err
	}
	defer queue.Close()
	if w.MetricsFile != "" {
		stop, err := w.exportMetrics(queue)
		if err != nil {
			return diag.Storage.Errorf("the metrics file cannot be written: %v", err).
				Hintf("make %s writable for the worker", filepath.Dir(w.MetricsFile))
		}
		defer stop()
	}
	if w.Ready != nil {
		w.Ready()
	}
	return w.Serve(ctx, queue)
}

// Every calls f each period until the returned function is called, which waits for it.
func Every(period time.Duration, f func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for Sleep(ctx, period) {
			f()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
