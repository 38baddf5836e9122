package artifacts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
)

// lockTimeout is long enough to wait for those who hold a run's lock only briefly: a status query,
// or a producer that is about to finish enqueueing.
const lockTimeout = 500 * time.Millisecond

// Lock makes the caller the only one who may write to the run. It fails with [diag.RunBusy] if a
// live process has it.
func (r *Run) Lock() (*atomicfile.Lock, error) {
	start := time.Now()
	for {
		lock, err := atomicfile.TryLock(r.Dir + "/.")
		if !errors.Is(err, atomicfile.ErrLocked) {
			return lock, err
		}
		if time.Since(start) > lockTimeout {
			return nil, diag.RunBusy.Errorf("another process is executing run %s", r.Info.RunID).
				Hintf("follow it with: evalctl wait %s", r.Info.RunID)
		}
		time.Sleep(time.Millisecond)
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
			t, found, err := r.recoverTrial(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			if found {
				visit(t, sub == attemptsDir)
			}
		}
	}
	return nil
}

// recoverTrial returns the trial in dir if it is one of the run's. It removes one that is
// unpublished or damaged.
func (r *Run) recoverTrial(dir string) (t *Trial, found bool, err error) {
	if strings.HasPrefix(filepath.Base(dir), ".") {
		return nil, false, os.RemoveAll(dir)
	}
	t, err = openVerified(dir)
	if diag.Is(err, diag.RunCorrupt) {
		return nil, false, os.RemoveAll(dir)
	}
	if err != nil {
		return nil, false, err
	}
	if dir != r.trialDir(t.ID()) && dir != r.attemptDir(t.ID(), t.Verdict.Attempt) {
		return nil, false, nil // someone's copy of a trial
	}
	// Its last owner may have died before syncing it.
	r.markUnsynced(dir)
	return t, true, nil
}

func openVerified(dir string) (*Trial, error) {
	t, err := OpenTrial(dir)
	if err != nil {
		return nil, err
	}
	if err := t.Verify(); err != nil {
		return nil, err
	}
	return t, nil
}

// Publish makes a finished trial appear. It fails with [fs.ErrExist] if that trial already has.
func (r *Run) Publish(t *Trial) error { return r.publish(t, r.trialDir(t.ID())) }

// PublishAttempt records an errored trial as an attempt that is going to be retried.
func (r *Run) PublishAttempt(t *Trial) error {
	return r.publish(t, r.attemptDir(t.ID(), t.Verdict.Attempt))
}

func (r *Run) publish(t *Trial, dir string) error {
	if err := r.moveTrial(t.Dir, dir); err != nil {
		return err
	}
	t.Dir = dir
	r.markUnsynced(dir)
	return nil
}

// moveTrial renames a trial's directory. It makes the new parent only if that turns out to be
// missing, which saves every other trial a system call.
func (r *Run) moveTrial(from, to string) error {
	err := atomicfile.Rename(from, to)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := r.perm.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	return atomicfile.Rename(from, to)
}

func (r *Run) markUnsynced(dirs ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsynced = append(r.unsynced, dirs...)
}

// Sync makes every trial published so far survive a power cut. One sync for many trials, in the
// background, costs a fraction of one for each. Calls must not overlap.
func (r *Run) Sync() error {
	dirs := r.takeUnsynced()
	if r.syncFailed != nil {
		return r.syncFailed
	}
	if len(dirs) == 0 {
		return nil
	}
	if err := r.syncTrials(dirs); err != nil {
		r.markUnsynced(dirs...)
		if errors.Is(err, syscall.EIO) {
			// The kernel reports a lost write once, and the next sync would succeed without it.
			r.syncFailed = err
		}
		return err
	}
	return nil
}

func (r *Run) takeUnsynced() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	dirs := r.unsynced
	r.unsynced = nil
	return dirs
}

// syncTrials syncs the trials' files, and then the directories that hold their names.
func (r *Run) syncTrials(dirs []string) error {
	if err := atomicfile.Sync(dirs...); err != nil {
		return err
	}
	for _, sub := range []string{casesDir, attemptsDir, "."} {
		parent := filepath.Join(r.Dir, sub)
		if !exists(parent) {
			continue
		}
		if err := atomicfile.SyncDir(parent); err != nil {
			return err
		}
	}
	return nil
}
