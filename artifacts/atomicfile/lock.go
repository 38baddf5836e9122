package atomicfile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ErrLocked means that a live process holds the lock.
var ErrLocked = errors.New("locked by another process")

// Lock is an exclusive flock on a file or directory. It follows the inode through renames and
// ends with its process, so a lock that can be taken proves the last owner gone.
type Lock struct{ f *os.File }

// TryLock locks what is at path, without waiting and without following a final link.
func TryLock(path string) (*Lock, error) { return tryLock(path, unix.LOCK_EX) }

// Locked reports whether a process holds the lock on path. Asking holds a shared lock for an
// instant, so a [TryLock] at that moment fails and is worth repeating.
func Locked(path string) bool {
	l, err := tryLock(path, unix.LOCK_SH)
	l.Unlock()
	return errors.Is(err, ErrLocked)
}

func tryLock(path string, how int) (*Lock, error) {
	fd, err := open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0) // as in Open
	l := &Lock{os.NewFile(uintptr(fd), path)}
	if err := flock(fd, how, path); err != nil {
		l.Unlock()
		return nil, pathError("lock", path, err)
	}
	return l, nil
}

// flock locks fd without waiting, and checks that it is still the file at path.
func flock(fd, how int, path string) error {
	err := unix.Flock(fd, how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	if err != nil {
		return err
	}
	if !sameFile(fd, path) {
		// The last owner moved it between our open and our lock.
		return fs.ErrNotExist
	}
	return nil
}

func sameFile(fd int, path string) bool {
	var opened, named unix.Stat_t
	return unix.Fstat(fd, &opened) == nil && unix.Lstat(path, &named) == nil &&
		opened.Ino == named.Ino && opened.Dev == named.Dev
}

// Unlock releases the lock. It does nothing on a nil or released Lock.
func (l *Lock) Unlock() {
	if l == nil || l.f == nil {
		return
	}
	// Closing alone is not enough: a child between fork and exec shares the lock.
	_ = unix.Flock(int(l.f.Fd()), unix.LOCK_UN)
	l.f.Close()
	l.f = nil
}

// LockedDir makes a new directory in parent, named prefix and a random ending, and locks it so
// that [Sweep] leaves it alone.
func (p Perm) LockedDir(parent, prefix string) (string, *Lock, error) {
	for {
		dir := randomName(parent, prefix)
		err := p.Mkdir(dir)
		if pe, ok := errors.AsType[*fs.PathError](err); ok && pe.Op == "chmod" && errors.Is(err, fs.ErrNotExist) {
			continue // a sweep took it before it had its mode
		}
		if err != nil {
			return "", nil, err
		}
		l, err := TryLock(dir)
		// Either error means that a sweep took it before we could lock it.
		if !errors.Is(err, ErrLocked) && !errors.Is(err, fs.ErrNotExist) {
			return dir, l, err
		}
	}
}
