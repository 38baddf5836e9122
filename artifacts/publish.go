package artifacts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
)

// lockPatience outlasts those who hold a run's lock only in passing: a status query, or a
// producer that is about to finish enqueueing.
const lockPatience = 500 * time.Millisecond

// Lock makes the caller the only one who may write to the run. It fails with [diag.RunBusy] if a
// live process has it.
func (r *Run) Lock() (*atomicfile.Lock, error) {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		lock, err := atomicfile.TryLock(r.Dir + "/.")
		if !errors.Is(err, atomicfile.ErrLocked) {
			return lock, err
		}
		if time.Since(start) > lockPatience {
			return nil, diag.RunBusy.Errorf("another process is executing run %s", r.Info.RunID).
				Hintf("follow it with: evalctl wait %s", r.Info.RunID)
		}
	}
}

// Locked reports whether a live process holds the run's lock.
func (r *Run) Locked() bool { return atomicfile.Locked(r.Dir + "/.") }

// Recover makes the run fit to continue after any kind of stop: it removes what was never
// published and what a power cut tore, and calls visit for each trial and each retried attempt
// that remains. The caller holds the lock.
func (r *Run) Recover(visit func(t *Trial, retried bool)) error {
	atomicfile.Sweep(r.Dir, atomicfile.TempPrefix)
	for _, sub := range []string{casesDir, attemptsDir} {
		dir := filepath.Join(r.Dir, sub)
		names, err := atomicfile.Names(dir)
		if err != nil {
			return err
		}
		for _, name := range names {
			t, err := r.recoverTrial(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			if t != nil {
				visit(t, sub == attemptsDir)
			}
		}
	}
	return nil
}

func (r *Run) recoverTrial(dir string) (*Trial, error) {
	if filepath.Base(dir)[0] == '.' {
		return nil, os.RemoveAll(dir)
	}
	t, err := OpenTrial(dir)
	if err == nil {
		err = t.Verify()
	}
	if diag.Is(err, diag.RunCorrupt) {
		return nil, os.RemoveAll(dir)
	}
	if err != nil {
		return nil, err
	}
	if dir != r.trialDir(t.ID()) && dir != r.attemptDir(t.ID(), t.Verdict.Attempt) {
		return nil, nil // someone's copy of a trial
	}
	// Its last owner may have died before syncing it.
	r.markUnsynced(dir)
	return t, nil
}

// Publish makes a finished trial appear. It fails with [fs.ErrExist] if that trial already has.
func (r *Run) Publish(t *Trial) error { return r.publish(t, r.trialDir(t.ID())) }

// PublishAttempt records an errored trial as an attempt that is going to be retried.
func (r *Run) PublishAttempt(t *Trial) error {
	return r.publish(t, r.attemptDir(t.ID(), t.Verdict.Attempt))
}

func (r *Run) publish(t *Trial, dir string) error {
	err := atomicfile.Rename(t.Dir, dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = r.perm.MkdirAll(filepath.Dir(dir)); err == nil {
			err = atomicfile.Rename(t.Dir, dir)
		}
	}
	if err != nil {
		return err
	}
	t.Dir = dir
	r.markUnsynced(dir)
	return nil
}

func (r *Run) markUnsynced(dirs ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsynced = append(r.unsynced, dirs...)
}

// Sync makes every trial published so far survive a power cut. One sync for many trials, off
// their path, costs a fraction of one for each. Calls must not overlap.
func (r *Run) Sync() error {
	r.mu.Lock()
	dirs := r.unsynced
	r.unsynced = nil
	r.mu.Unlock()
	if len(dirs) == 0 || r.syncFailed != nil {
		return r.syncFailed
	}
	err := atomicfile.Sync(dirs...)
	for _, sub := range []string{casesDir, attemptsDir, "."} {
		if dir := filepath.Join(r.Dir, sub); err == nil && exists(dir) {
			err = atomicfile.SyncDir(dir)
		}
	}
	if err != nil {
		r.markUnsynced(dirs...)
	}
	if errors.Is(err, syscall.EIO) {
		// The kernel reports a lost write once, and the next sync would succeed without it.
		r.syncFailed = err
	}
	return err
}
