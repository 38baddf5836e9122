package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"evalctl/artifacts/atomicfile"
)

// Job is a job that this process owns until Unlock. It is not safe for concurrent use.
type Job struct {
	Key
	State State

	spool *Spool
	path  string
	lock  *atomicfile.Lock
	held  bool
	from  *Watcher // set while the job is where Take found it
	stuck bool     // the last Move failed, or it was postponed
}

// Stage stores a payload of at most 1 MiB as a job that no worker sees until it is moved to
// Ready. It replaces what a dead producer staged under the same key, and wraps [ErrBusy] if that
// producer is alive.
func (s *Spool) Stage(k Key, payload []byte) (*Job, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	if err := s.checkSafe(k.Queue); err != nil {
		return nil, err
	}
	path := s.path(Staged, k)
	lock, err := s.write(payload, func(from string) error { return renameOverUnowned(from, path) })
	if err != nil {
		return nil, fmt.Errorf("stage job %s: %w", k.ID, err)
	}
	return &Job{Key: k, State: Staged, spool: s, path: path, lock: lock, held: true}, nil
}

// Lock takes a job without moving it. The error wraps [ErrBusy] if the job has an owner, and
// [fs.ErrNotExist] if it has moved.
func (s *Spool) Lock(e Entry) (*Job, error) {
	lock, err := acquire(e.Path)
	if err != nil && (e.State != Dead || !unlockable(e.Path, err)) {
		return nil, err
	}
	return &Job{Key: e.Key, State: e.State, spool: s, path: e.Path, lock: lock, held: true}, nil
}

// unlockable reports whether path is junk, such as a link, that has to be removed with no lock.
func unlockable(path string, lockErr error) bool {
	info, err := os.Lstat(path)
	return err == nil && (!info.Mode().IsRegular() || errors.Is(lockErr, fs.ErrPermission))
}

// Payload reads the job's file, unless it holds more than 1 MiB.
func (j *Job) Payload() ([]byte, error) { return atomicfile.ReadFile(j.path, maxPayload) }

// Move changes the job's state by one rename, and keeps the lock. Dead and Canceled keep the
// reason if the disk has room for it; other states ignore it. Except into Active and Done, the
// move survives a power cut once Move returns.
//
// A copy of the job that is already there is replaced, unless it has an owner and the state is
// not a final one: then the error wraps [ErrBusy]. A foreign file can only go to Dead.
func (j *Job) Move(to State, reason []byte) error {
	err := j.move(to, reason)
	j.stuck = err != nil
	if err != nil {
		return fmt.Errorf("move job %s to %s: %w", j.ID, to, err)
	}
	return nil
}

func (j *Job) move(to State, reason []byte) error {
	if err := cmp.Or(j.checkHeld(), to.check()); err != nil {
		return err
	}
	if to == j.State {
		j.spool.setReason(to, j.path, reason)
		return nil
	}
	path, err := j.rename(to, reason)
	if err != nil {
		return err
	}
	was, old := j.State, j.path
	j.State, j.path, j.from = to, path, nil
	j.spool.setReason(was, old, nil)
	if to == Active || to == Done {
		return nil
	}
	if err := atomicfile.SyncDir(filepath.Dir(path)); err != nil || was == Staged {
		return err // a name that comes back in tmp/ is never served
	}
	return atomicfile.SyncDir(filepath.Dir(old))
}

func (j *Job) rename(to State, reason []byte) (path string, err error) {
	s := j.spool
	if j.foreign() {
		if to != Dead {
			return "", errors.New("it is not named like a job")
		}
		return s.moveToDead(j.path, reason)
	}
	path = s.path(to, j.Key)
	if err := s.ensure(filepath.Dir(path)); err != nil {
		return "", err
	}
	if !to.final() {
		return path, renameOverUnowned(j.path, path)
	}
	if err := j.clearTarget(path); err != nil {
		return "", err
	}
	return path, s.withReason(to, path, reason, func() error { return os.Rename(j.path, path) })
}

// clearTarget clears path of the two things that a rename does not replace: a directory, and another
// link to the job's own file.
func (j *Job) clearTarget(path string) error {
	there, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	if there.IsDir() {
		_, err := j.spool.moveToDead(path, readReason(path))
		return err
	}
	if here, err := os.Lstat(j.path); err == nil && os.SameFile(here, there) {
		return os.Remove(path)
	}
	return nil
}

// Replace gives the job a new payload that survives a power cut. Readers see the old one or the
// new, and the job has an owner throughout.
func (j *Job) Replace(payload []byte) error {
	if err := j.checkHeld(); err != nil {
		return fmt.Errorf("replace job %s: %w", j.ID, err)
	}
	lock, err := j.spool.write(payload, func(from string) error { return os.Rename(from, j.path) })
	if err != nil {
		return fmt.Errorf("replace job %s: %w", j.ID, err)
	}
	j.lock.Unlock()
	j.lock = lock
	return atomicfile.SyncDir(filepath.Dir(j.path))
}

// Remove deletes the job and its reason, and unlocks it.
func (j *Job) Remove() error {
	if err := j.checkHeld(); err != nil {
		return fmt.Errorf("remove job %s: %w", j.ID, err)
	}
	if err := atomicfile.RemoveAll(j.path); err != nil {
		return fmt.Errorf("remove job %s: %w", j.ID, err)
	}
	j.spool.setReason(j.State, j.path, nil)
	j.Unlock()
	if j.State == Ready || j.State == Active {
		return atomicfile.SyncDir(filepath.Dir(j.path)) // it would run if it came back
	}
	return nil
}

// Unlock gives the job up without moving it; one that is still Ready is offered again. It does
// nothing on a nil or unlocked Job.
func (j *Job) Unlock() {
	if j == nil || !j.held {
		return
	}
	j.held = false
	j.lock.Unlock()
	if j.from != nil {
		j.from.requeue(j)
	}
}

func (j *Job) checkHeld() error {
	if !j.held {
		return errors.New("it was unlocked")
	}
	return nil
}
