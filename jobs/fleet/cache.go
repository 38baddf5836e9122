package fleet

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/trial"
)

const (
	cancelPeriod = 500 * time.Millisecond
	cacheDir     = "fleet-cache"
	maxIdleRuns  = 2
	maxIdleTime  = 2 * time.Minute
)

// cache holds a worker's copies of runs. Each is a draft that is never published, so a crash
// leaves nothing that the next sweep does not remove. Workers can share the directory.
type cache struct {
	dir       string
	snapshots snapshotCache

	mu   sync.Mutex
	runs []*openRun // the last used first
}

// openRun is a copy of one round of a run, verified and ready to execute.
type openRun struct {
	instance string
	round    int
	users    int // with used, under the cache's lock
	used     time.Time
	// wanted ends when the run is canceled or pruned, or this copy is closed.
	wanted context.Context
	drop   context.CancelFunc

	mu sync.Mutex
	*artifacts.Run
	draft     *artifacts.Draft // nil until it is loaded
	executor  *trial.Executor
	cases     []artifacts.Case
	announced bool
}

func openCache(f *Fleet, stateDir string) (*cache, error) {
	dir, err := filepath.Abs(filepath.Join(stateDir, cacheDir))
	if err == nil {
		err = os.MkdirAll(stateDir, 0o775)
	}
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	c := &cache{dir: dir, snapshots: snapshotCache{dir: dir, bucket: f.snapshots}}
	c.tidy()
	return c, nil
}

// prepare makes run the one that d's ticket acknowledges, ready to execute.
func (c *cache) prepare(ctx context.Context, run *openRun, d *delivery) error {
	run.mu.Lock()
	defer run.mu.Unlock()
	if !run.announced {
		run.announced = true
		ack := d.ticket.Acknowledgment
		d.log.Event(event.JobClaim).Func(event.Claim(d.record.Queue, d.ticket.Priority, ack, ack.Time)).Send()
	}
	if run.draft == nil {
		return c.load(ctx, run, d)
	}
	return d.ticket.Admit(run.Run)
}

// use returns the copy of d's run, which may not be loaded yet. The caller releases it.
func (c *cache) use(d *delivery) *openRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	run := &openRun{instance: d.Instance, round: d.Round}
	if i := slices.IndexFunc(c.runs, func(r *openRun) bool { return r.instance == d.Instance && r.round == d.Round }); i >= 0 {
		run = c.runs[i]
		c.runs = slices.Delete(c.runs, i, i+1)
	} else {
		run.wanted, run.drop = context.WithCancel(context.Background())
		go run.watch(d.Fleet, d.record)
	}
	run.users++
	c.runs = slices.Insert(c.runs, 0, run)
	return run
}

// watch looks out for a cancel on behalf of all of the run's trials on this worker.
func (r *openRun) watch(f *Fleet, of *record) {
	for engine.Sleep(r.wanted, cancelPeriod) {
		if now, err := f.reload(r.wanted, of); diag.Is(err, diag.RunNotFound) || err == nil && now.canceled() {
			r.drop()
		}
	}
}

func (c *cache) load(ctx context.Context, into *openRun, d *delivery) error {
	draft, run, err := d.shelf.copyHead(ctx, d.record, c.dir)
	if err != nil {
		return err
	}
	if err = d.ticket.Admit(run); err == nil {
		into.cases, err = run.Cases()
	}
	if err == nil {
		err = c.snapshots.provide(ctx, run, func() (err error) {
			into.executor, err = trial.Open(run)
			return err
		})
	}
	if err != nil {
		draft.Close()
		return err
	}
	into.Run, into.draft = run, draft
	return nil
}

func (c *cache) release(run *openRun) {
	c.mu.Lock()
	run.users, run.used = run.users-1, time.Now()
	c.mu.Unlock()
	c.evict(maxIdleRuns)
}

// evict closes the runs that are not in use, but for a few that just were.
func (c *cache) evict(keep int) {
	var evicted []*openRun
	c.mu.Lock()
	c.runs = slices.DeleteFunc(c.runs, func(run *openRun) bool {
		if run.users > 0 {
			return false
		}
		if keep--; keep >= 0 && time.Since(run.used) < maxIdleTime {
			return false
		}
		evicted = append(evicted, run)
		return true
	})
	c.mu.Unlock()
	for _, run := range evicted {
		run.drop()
		if run.draft != nil {
			run.executor.Close()
			run.draft.Close()
		}
	}
}

// tidy also removes what dead workers left.
func (c *cache) tidy() {
	c.evict(maxIdleRuns)
	atomicfile.Sweep(c.dir, atomicfile.TempPrefix)
}

func (c *cache) close() { c.evict(0) }
