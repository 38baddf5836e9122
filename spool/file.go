package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"evalctl/artifacts/atomicfile"
)

const maxPayload = 1 << 20

// clockSlack covers the coarsest file times: changes this close together may share one.
const clockSlack = 1100 * time.Millisecond

// tempFile is a locked file in tmp/ that does not have its name yet.
type tempFile struct {
	path string
	lock *atomicfile.Lock
}

// write stores data in a temporary file, synced, and has publish rename it. It returns the file's lock.
func (s *Spool) write(data []byte, publish func(from string) error) (*atomicfile.Lock, error) {
	if len(data) > maxPayload {
		return nil, fmt.Errorf("%d bytes is over the limit of 1 MiB", len(data))
	}
	tmp, err := s.newTempFile(data)
	if err != nil {
		tmp.discard()
		return nil, err
	}
	if err := atomicfile.Sync(tmp.path); err != nil {
		tmp.discard()
		return nil, err
	}
	if err := publish(tmp.path); err != nil {
		tmp.discard()
		return nil, err
	}
	return tmp.lock, nil
}

func (tmp tempFile) discard() {
	_ = os.Remove(tmp.path)
	tmp.lock.Unlock()
}

func (s *Spool) newTempFile(data []byte) (tmp tempFile, err error) {
	dir := s.dir(Staged, "")
	if err := s.ensure(dir); err != nil {
		return tmp, err
	}
	perm, err := atomicfile.PermOf(dir)
	if err != nil {
		return tmp, err
	}
	for {
		tmp.path = atomicfile.TempName(dir)
		if err := perm.WriteNew(tmp.path, data); err != nil {
			return tmp, err
		}
		tmp.lock, err = acquire(tmp.path)
		// Either error means that a sweep took it before we could lock it.
		if !errors.Is(err, ErrBusy) && !absent(err) {
			return tmp, err
		}
	}
}

// acquire locks the file at path. ErrBusy means a real owner, not someone who is asking for one.
func acquire(path string) (*atomicfile.Lock, error) {
	for try := range 50 {
		lock, err := atomicfile.TryLock(path)
		replaced := absent(err) && exists(path)
		if !replaced && !errors.Is(err, atomicfile.ErrLocked) {
			return lock, err
		}
		if atomicfile.Locked(path) {
			break
		}
		time.Sleep(time.Duration(try) * 10 * time.Microsecond)
	}
	return nil, &fs.PathError{Op: "lock", Path: path, Err: ErrBusy}
}

// renameOverUnowned renames a file, over one that has no owner if need be.
func renameOverUnowned(from, to string) error {
	for {
		err := atomicfile.Rename(from, to)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		lock, err := acquire(to)
		if absent(err) {
			continue
		}
		if err != nil {
			return err
		}
		err = os.Rename(from, to)
		lock.Unlock()
		return err
	}
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// unchanged compares more than the inode, whose number is soon used again.
func unchanged(a, b fs.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) &&
		a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode()
}

// mtimeStable reports whether a change from the given time on would show in the modification time.
func mtimeStable(info fs.FileInfo, at time.Time) bool {
	return at.Sub(info.ModTime()).Abs() > clockSlack
}
