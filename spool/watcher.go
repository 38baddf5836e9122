package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"evalctl/artifacts/atomicfile"
)

const (
	minRetry = time.Millisecond
	maxRetry = time.Second
	// copyTime is how long an empty file is taken for one that cp has yet to fill.
	copyTime = 200 * time.Millisecond
)

// Watcher follows some queues and hands out their jobs in order. It is safe for concurrent use,
// and any number of them, in any processes, can serve one queue.
type Watcher struct {
	spool    *Spool
	queues   []string
	rejected func(name, why string)
	events   *fsnotify.Watcher // nil where there are none to be had
	lost     chan struct{}     // receives when events were lost
	changed  chan struct{}
	alarm    *time.Timer // fires when the first sleeping item wakes
	stop     func() error

	mu       sync.Mutex // release it with unlock
	index    *index
	dirs     []*watchedDir
	skipped  map[string]fs.FileInfo // by path
	rejects  []rejection            // not yet reported
	unlisted error                  // why the last check could not read a directory
}

// Watch starts to follow the queues, and makes their directories.
//
// What cannot be a job is moved to dead/ and then reported to rejected, which may be nil: in a
// queue, a job of another queue or anything but a readable regular file of at most 1 MiB; directly
// in ready/, anything but a directory. Calls to rejected come from any goroutine, the first
// perhaps before Watch returns, and must not Close the Watcher.
func (s *Spool) Watch(queues []string, rejected func(name, why string)) (*Watcher, error) {
	return s.watch(queues, rejected, newEvents())
}

func (s *Spool) watch(queues []string, rejected func(name, why string), events *fsnotify.Watcher) (*Watcher, error) {
	w := &Watcher{
		spool:    s,
		queues:   slices.Compact(slices.Sorted(slices.Values(queues))),
		rejected: rejected,
		events:   events,
		lost:     make(chan struct{}, 1),
		changed:  make(chan struct{}, 1),
		alarm:    time.NewTimer(maxRetry),
		index:    newIndex(),
		skipped:  map[string]fs.FileInfo{},
	}
	if events != nil {
		go w.drainErrors()
	}
	if err := w.prepare(); err != nil {
		return nil, errors.Join(err, w.closeEvents())
	}
	quit := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { w.follow(quit) })
	w.stop = sync.OnceValue(func() error {
		close(quit)
		running.Wait()
		return w.closeEvents()
	})
	return w, nil
}

// Close stops watching. Jobs already taken stay locked.
func (w *Watcher) Close() error { return w.stop() }

// Changed receives when Take may answer differently: a job arrived or left, a delayed one came
// due, or a busy one is worth trying again. Signals merge, so Take until there is nothing.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Backlog counts the due jobs that wait, and tells when the one that has waited longest became
// due. A job that is locked for a moment counts; a skipped one does not.
func (w *Watcher) Backlog() (depth int, oldest time.Time) {
	w.mu.Lock()
	defer w.unlock()
	w.advance()
	if it := w.index.backlog.first(); it != nil {
		oldest = it.dueSince()
	}
	return w.index.backlog.Len(), oldest
}

// Take returns the best job that is due and has no owner, locked but still Ready. It never waits:
// the job is nil if there is none, or if want refuses the best one. A nil want takes anything.
// Foreign files come first, for the caller to Skip or to move to Dead.
//
// The error wraps [ErrUnsafe] if the spool has become unsafe. Take can be called again after any
// error.
func (w *Watcher) Take(want func(Key) bool) (*Job, error) {
	if err := w.spool.checkSafe(w.queues...); err != nil {
		return nil, err
	}
	for {
		it, err := w.best()
		if it == nil {
			return nil, err
		}
		// Refusing a job that has left must not hold up the rest.
		if want != nil && !want(it.Key) {
			if w.stillThere(it) {
				return nil, nil
			}
		} else if j, err := w.take(it); j != nil || err != nil {
			return j, err
		}
	}
}

func (w *Watcher) best() (*item, error) {
	w.mu.Lock()
	defer w.unlock()
	w.advance()
	return w.index.offered.first(), w.unlisted
}

func (w *Watcher) stillThere(it *item) bool {
	w.mu.Lock()
	defer w.unlock()
	return w.notice(it.path) != nil
}

// take locks the file of it, or else takes it off the offered list and returns nil.
func (w *Watcher) take(it *item) (*Job, error) {
	w.mu.Lock()
	defer w.unlock()
	if w.index.items[it.path] != it {
		return nil, nil // another goroutine came first
	}
	info := w.notice(it.path)
	if info == nil {
		return nil, nil
	}
	lock, err := w.lockReady(it, info)
	switch {
	case err == nil:
		w.index.drop(it.path)
		if w.index.offered.Len() > 0 {
			w.signal() // for the next goroutine that waits
		}
		return &Job{Key: it.Key, State: Ready, spool: w.spool, path: it.path, lock: lock, held: true, from: w}, nil
	case errors.Is(err, atomicfile.ErrLocked) || absent(err):
		w.retryLater(it)
		w.notice(it.path)
	case errors.Is(err, fs.ErrPermission):
		w.reject(it.path, info, "the worker's user may not read it")
	default:
		w.retryLater(it)
		return nil, fmt.Errorf("take job %s: %w", it.ID, err)
	}
	return nil, nil
}

func (w *Watcher) lockReady(it *item, info fs.FileInfo) (*atomicfile.Lock, error) {
	filling := info.Size() == 0 && time.Since(info.ModTime()).Abs() < copyTime
	// A copy of a job that is running could not be moved to Active, so it waits its turn.
	if filling || !it.foreign() && atomicfile.Locked(w.spool.path(Active, it.Key)) {
		return nil, atomicfile.ErrLocked
	}
	return atomicfile.TryLock(it.path)
}

// retryLater backs off by a quarter of the time spent so far, so a producer that holds its job
// through a slow sync delays it by little more than that sync.
func (w *Watcher) retryLater(it *item) {
	now := time.Now()
	if it.busySince.IsZero() {
		it.busySince = now
	}
	w.index.drop(it.path)
	it.wake = now.Add(min(max(now.Sub(it.busySince)/4, minRetry), maxRetry))
	w.index.put(it, now)
}

// Skip unlocks a job from Take and leaves it to other workers. This Watcher does not offer the
// file again unless it changes.
func (w *Watcher) Skip(j *Job) {
	defer j.Unlock()
	w.mu.Lock()
	defer w.unlock()
	if info, err := os.Lstat(j.path); err == nil {
		w.skipped[j.path] = info
		w.index.drop(j.path)
	}
}

// Postpone unlocks a job from Take that cannot start just now. This Watcher offers the jobs behind
// it, and this one again after a second.
func (w *Watcher) Postpone(j *Job) {
	j.stuck = true
	j.Unlock()
}

// requeue offers a job again that was taken but not moved.
func (w *Watcher) requeue(j *Job) {
	w.mu.Lock()
	defer w.unlock()
	w.index.drop(j.path)
	if w.notice(j.path) != nil && j.stuck {
		// Offered at once, a job that cannot be moved would make its worker spin.
		now := time.Now()
		w.index.put(&item{Key: j.Key, path: j.path, wake: now.Add(maxRetry), busySince: now}, now)
	}
}

func (w *Watcher) advance() {
	if w.index.advance(time.Now()) {
		w.signal()
	}
}

func (w *Watcher) signal() { notify(w.changed) }

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// unlock sets the alarm, releases w.mu, and only then calls the caller's code.
func (w *Watcher) unlock() {
	if it := w.index.asleep.first(); it != nil {
		w.alarm.Reset(time.Until(it.wake))
	}
	rejects := w.rejects
	w.rejects = nil
	w.mu.Unlock()
	for _, r := range rejects {
		if w.rejected != nil {
			w.rejected(r.name, r.why)
		}
	}
}
