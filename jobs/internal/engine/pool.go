// Package engine executes trials: a [Pool] of slots asks a [Source] for the next one. A foreground
// [Run], the spool and the fleet are the three sources.
package engine

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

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
	// Next is called, by one goroutine, only when a slot is free. It waits for a trial, and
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
	if c.WorkDir == "" {
		c.WorkDir = os.TempDir()
	}
	dir, err := filepath.Abs(c.WorkDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		// Commands compare our paths with what pwd tells them.
		c.WorkDir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, diag.Storage.Errorf("the work directory cannot be used: %v", err).Hintf("name a writable one with --work-dir")
	}
	p := &Pool{Config: c}
	p.Sweep()
	return p, nil
}

// DefaultSlots is modest because each slot may be an agent with a bill and a rate limit.
func DefaultSlots() int { return min(runtime.NumCPU(), 4) }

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

	free := make(chan *trial.Slot, p.Slots)
	for i := range p.Slots {
		free <- p.newSlot(stop, i)
	}
	err := p.dispatch(stop, cutOff, src, free)
	if err != nil {
		beginStop()
	}
	var closing sync.WaitGroup
	for range p.Slots {
		slot := <-free
		closing.Go(func() { _ = slot.Supervisor.Close() }) // it has nothing left to lose
	}
	closing.Wait()
	return err
}

func (p *Pool) newSlot(stop context.Context, index int) *trial.Slot {
	slot := &trial.Slot{Index: index, WorkDir: p.WorkDir, Stopping: stop.Done()}
	if p.StateDir != "" {
		slot.OnFull = p.AwaitRoom
	}
	return slot
}

func (p *Pool) dispatch(stop, cutOff context.Context, src Source, free chan *trial.Slot) error {
	for {
		slot := <-free
		var task Task
		var err error
		if p.AwaitSpace(stop) {
			task, err = src.Next(stop)
		}
		if task == nil {
			free <- slot
			return err
		}
		p.count(+1, "")
		go func() {
			p.count(-1, task(cutOff, slot))
			free <- slot
		}()
	}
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
