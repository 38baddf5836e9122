// Package engine executes trials: a [Pool] of slots asks a [Source] for the next one. A foreground
// [Run], the spool and the fleet are the three sources.
package engine

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/trial"
)

// Config is jobs.WorkerOptions, field for field, so that one converts to the other.
type Config struct {
	Queues      []string
	Slots       int
	Drain       bool
	Grace       time.Duration
	Abort       <-chan struct{}
	WorkDir     string
	MinFreeDisk int64
	MetricsFile string
	Log         io.Writer
	Version     string
	Ready       func()
}

// Task executes one trial in a slot until ctx ends. It returns the status of the trial that it
// published, or "" if it published none.
type Task func(ctx context.Context, slot *trial.Slot) artifacts.Status

// Source has trials to execute.
type Source interface {
	// Next is called, by one goroutine at a time, only when a slot is free. It waits for a trial, and
	// returns nil when ctx ends or none will come. A task that it returns is always called.
	Next(ctx context.Context) (Task, error)
}

// Pool is a number of slots.
type Pool struct {
	Config
	Log event.Log
	// StateDir is where results go. Unless it is empty, the pool waits while its disk or the
	// work directory's is short of space, as a worker should and a command in the foreground
	// should not.
	StateDir string

	mu       sync.Mutex
	busy     int
	finished artifacts.Counts
	paused   bool
}

// NewPool fills in c's defaults, and clears the work directory of what crashes left there.
func NewPool(c Config) (*Pool, error) {
	if c.Slots == 0 {
		c.Slots = DefaultSlots()
	}
	var err error
	if c.WorkDir, err = MakeWorkDir(c.WorkDir); err != nil {
		return nil, err
	}
	p := &Pool{Config: c}
	p.Sweep()
	return p, nil
}

// MakeWorkDir makes sure of a work directory, which may be empty for the default, and returns its
// real path: commands compare our paths with what pwd tells them.
func MakeWorkDir(dir string) (string, error) {
	dir, err := filepath.Abs(cmp.Or(dir, os.TempDir()))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		err = unix.Access(dir, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return "", diag.Storage.Errorf("the work directory %s cannot be used: %v", dir, err).Hintf("name a writable one with --work-dir")
	}
	return filepath.EvalSymlinks(dir)
}

// DefaultSlots is modest because each slot may be an agent with a bill and a rate limit.
func DefaultSlots() int { return min(runtime.NumCPU(), 4) }

// patient reports whether the pool is a daemon's, which waits trouble out.
func (p *Pool) patient() bool { return p.StateDir != "" }

// Sweep removes scratch space whose owner died.
func (p *Pool) Sweep() { atomicfile.Sweep(p.WorkDir, trial.ScratchPrefix) }

// Serve executes the trials of src until it has no more or ctx ends, and then waits for those
// that are running. Once ctx has ended they have the grace period, or until Abort.
func (p *Pool) Serve(ctx context.Context, src Source) error {
	stop, beginStop := context.WithCancel(ctx)
	defer beginStop()
	cutOff, cut := context.WithCancel(context.WithoutCancel(ctx))
	var enforcing sync.WaitGroup
	defer enforcing.Wait()
	defer cut()
	enforcing.Go(func() { p.enforceGrace(stop, cutOff, cut) })

	turns := &turns{pool: p, src: src}
	var slots errgroup.Group
	for i := range p.Slots {
		slots.Go(func() error {
			err := p.serveSlot(stop, cutOff, p.newSlot(stop, i), turns)
			if err != nil {
				beginStop()
			}
			return err
		})
	}
	return slots.Wait()
}

func (p *Pool) newSlot(stop context.Context, index int) *trial.Slot {
	config := trial.SlotConfig{Index: index, WorkDir: p.WorkDir, Stopping: stop.Done()}
	if p.patient() {
		config.OnFull = p.AwaitRoom
	}
	return trial.NewSlot(config)
}

// serveSlot fetches its own work. A dispatcher would cost each trial two wake-ups of a thread.
func (p *Pool) serveSlot(stop, cutOff context.Context, slot *trial.Slot, turns *turns) error {
	defer slot.Close()
	for {
		task, err := turns.next(stop)
		if task == nil {
			return err
		}
		p.count(+1, "")
		p.count(-1, task(cutOff, slot))
	}
}

// turns lets the free slots ask a source one at a time, until it has ended.
type turns struct {
	pool *Pool
	src  Source

	mu    sync.Mutex
	ended bool
}

func (t *turns) next(ctx context.Context) (task Task, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended && t.pool.AwaitSpace(ctx) {
		task, err = t.src.Next(ctx)
	}
	t.ended = task == nil
	return task, err
}

// enforceGrace calls cut when the grace period after stop is over. It returns early if cutOff ends.
func (p *Pool) enforceGrace(stop, cutOff context.Context, cut func()) {
	select {
	case <-stop.Done():
	case <-cutOff.Done():
	}
	if stop.Err() == nil {
		return
	}
	busy, _ := p.Stats()
	p.Log.Event(event.WorkerDrain).Int("running", busy).Int64("grace_ms", p.Grace.Milliseconds()).Send()
	select {
	case <-time.After(p.Grace):
	case <-p.Abort:
	case <-cutOff.Done():
	}
	cut()
}

func (p *Pool) count(busy int, finished artifacts.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy += busy
	if finished != "" {
		p.finished.Add(finished)
	}
}

// Stats tells how many slots are busy, and how the trials so far have ended.
func (p *Pool) Stats() (busy int, finished artifacts.Counts) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.busy, p.finished
}
