package statedir

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
)

// holdFile is locked by holders and removers. The lock on the directory is that of an executor.
const holdFile = "run.json"

// ErrHeld means that a process is making another run from this one.
var ErrHeld = errors.New("the run is in use")

// Hold keeps a prune from removing the run, until release is called or this process ends. Any
// number of processes may hold a run. It fails if the run was removed since it was opened.
func Hold(run *artifacts.Run) (release func(), err error) {
	release = func() {}
	if f, _, err := atomicfile.Open(filepath.Join(run.Dir, holdFile)); err == nil {
		// A copy on a file system without locks can still be read.
		_ = unix.Flock(int(f.Fd()), unix.LOCK_SH)
		release = func() { unlock(f) }
	}
	if err := run.CheckPresent(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func unlock(f *os.File) {
	// Closing alone is not enough: a child between fork and exec shares the lock.
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
	f.Close()
}

// Hide takes the run out of its state directory by one rename, and returns where it now is. What is
// left there if the caller dies is swept away like any draft. It fails with [ErrHeld].
func Hide(run *artifacts.Run) (string, error) {
	hidden := atomicfile.TempName(filepath.Dir(run.Dir))
	return hidden, Move(run, hidden)
}

// Move renames the run's directory. It fails with [ErrHeld].
func Move(run *artifacts.Run, to string) error {
	lock, err := atomicfile.TryLock(filepath.Join(run.Dir, holdFile))
	if errors.Is(err, atomicfile.ErrLocked) {
		return ErrHeld
	}
	if err != nil {
		return err
	}
	defer lock.Unlock()
	return os.Rename(run.Dir, to)
}
