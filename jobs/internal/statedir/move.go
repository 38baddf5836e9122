package statedir

import (
	"errors"
	"os"
	"path/filepath"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
)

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
