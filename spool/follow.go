package spool

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"evalctl/artifacts/atomicfile"
)

const (
	// checkPeriod is the most that a missed event costs.
	checkPeriod = 2 * time.Second
	// pollPeriod takes its place while some directory sends no events.
	pollPeriod = 500 * time.Millisecond
)

// watchedDir is the spool itself, ready/ or a queue.
type watchedDir struct {
	path    string
	listed  fs.FileInfo // the directory before its last listing, if a later change would show
	watched bool        // it sends events
}

func (w *Watcher) prepare() error {
	s := w.spool
	w.dirs = []*watchedDir{{path: s.root}, {path: s.dir(Ready, "")}}
	for _, queue := range w.queues {
		if err := checkPart("queue", queue, maxQueue); err != nil {
			return err
		}
	}
	if err := s.checkSafe(w.queues...); err != nil {
		return err
	}
	// This first look clears ready/ of any file that has a queue's name.
	if err := w.Rescan(); err != nil {
		return err
	}
	for _, queue := range w.queues {
		dir := s.dir(Ready, queue)
		if err := s.ensure(dir); err != nil {
			return fmt.Errorf("watch queue %s: %w", queue, err)
		}
		w.dirs = append(w.dirs, &watchedDir{path: dir})
	}
	return w.Rescan()
}

// follow keeps the index current until quit is closed.
func (w *Watcher) follow(quit <-chan struct{}) {
	var events <-chan fsnotify.Event
	if w.events != nil {
		events = w.events.Events
	}
	tick := time.NewTimer(pollPeriod)
	defer tick.Stop()
	for {
		select {
		case <-quit:
			return
		case event := <-events:
			if w.handle(event) {
				tick.Reset(w.check())
			}
		case <-w.lost:
			_ = w.Rescan() // Take reports a directory that cannot be read
		case <-w.alarm.C:
			w.mu.Lock()
			w.advance()
			w.unlock()
		case <-tick.C:
			tick.Reset(w.check())
		}
	}
}

// drainErrors runs until the events are closed. It cannot be part of follow: fsnotify sends some
// errors while holding the lock that follow needs to renew a watch.
func (w *Watcher) drainErrors() {
	for range w.events.Errors {
		notify(w.lost)
	}
}

// handle takes from an event only its path, since it may be stale. It reports whether the event
// concerns the directories themselves.
func (w *Watcher) handle(event fsnotify.Event) (structural bool) {
	w.mu.Lock()
	defer w.unlock()
	if filepath.Dir(filepath.Dir(event.Name)) != w.spool.dir(Ready, "") {
		return true
	}
	w.notice(event.Name)
	return false
}

// check lists the directories that have changed, and tells when to check again.
func (w *Watcher) check() time.Duration {
	w.mu.Lock()
	defer w.unlock()
	w.scan()
	w.advance() // the alarm does not follow a wall clock that is set forward
	if w.unlisted != nil || w.spool.checkSafe(w.queues...) != nil {
		w.signal()
		return pollPeriod
	}
	if slices.ContainsFunc(w.dirs, func(d *watchedDir) bool { return !d.watched }) {
		return pollPeriod
	}
	return checkPeriod
}

// Rescan reads the directories now, and makes busy jobs worth trying at once. After it, Take and
// Backlog know of every job that was Ready before it.
func (w *Watcher) Rescan() error {
	w.mu.Lock()
	defer w.unlock()
	for _, d := range w.dirs {
		d.listed = nil
	}
	w.scan()
	for _, it := range slices.Clone(w.index.asleep.items) {
		if !it.busySince.IsZero() {
			w.index.drop(it.path)
			w.notice(it.path)
		}
	}
	return w.unlisted
}

func (w *Watcher) scan() {
	w.unlisted = nil
	for _, d := range w.dirs {
		if err := w.scanDir(d); err != nil {
			w.unlisted = cmp.Or(w.unlisted, fmt.Errorf("read the spool: %w", err))
		}
	}
}

// scanDir takes a missing directory for empty. Making it again would fight whoever removes it.
func (w *Watcher) scanDir(d *watchedDir) error {
	now := time.Now()
	info, err := os.Stat(d.path)
	if unchanged(d.listed, info) {
		return nil
	}
	d.listed, d.watched = nil, false
	if err != nil && !absent(err) {
		return err
	}
	if err != nil || !info.IsDir() {
		w.reconcile(d.path, nil)
		return nil
	}
	// A directory made again may have its old inode number, so the watch is renewed on every
	// change, and before the listing so that nothing falls between the two.
	d.watched = w.events != nil && w.events.Add(d.path) == nil
	if d.path != w.spool.root {
		names, err := atomicfile.Names(d.path)
		if err != nil && !absent(err) {
			return err
		}
		w.reconcile(d.path, names)
	}
	if mtimeStable(info, now) {
		d.listed = info
	}
	return nil
}

// reconcile looks at each file on which a listing of dir and the index disagree.
func (w *Watcher) reconcile(dir string, names []string) {
	dir += string(filepath.Separator)
	listed := make(map[string]bool, len(names))
	for _, name := range names {
		listed[name] = true
		if w.index.items[dir+name] == nil {
			w.notice(dir + name)
		}
	}
	recheck := func(path string) {
		if parent, name := filepath.Split(path); parent == dir && !listed[name] {
			w.notice(path)
		}
	}
	for path := range w.index.items {
		recheck(path)
	}
	for path := range w.skipped {
		recheck(path)
	}
}

func (w *Watcher) closeEvents() error {
	if w.events == nil {
		return nil
	}
	return w.events.Close()
}
