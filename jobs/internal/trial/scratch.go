package trial

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"evalctl/artifacts/atomicfile"
)

// ScratchPrefix starts the name of each attempt's directory in the work directory.
const ScratchPrefix = "evalctl-trial-"

// scratch is an attempt's directory. Its lock keeps sweeps away while this process lives.
type scratch struct {
	stage
	lock *atomicfile.Lock
}

func newScratch(workDir string) (scratch, error) {
	dir, lock, err := atomicfile.Perm{}.LockedDir(workDir, ScratchPrefix)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(workDir, 0o700) == nil { // a cleaner of temporary files came by
		dir, lock, err = atomicfile.Perm{}.LockedDir(workDir, ScratchPrefix)
	}
	if err != nil {
		return scratch{}, fmt.Errorf("making scratch space: %w", err)
	}
	return scratch{stage(dir), lock}, nil
}

func (s scratch) workspace() string { return s.path("workspace") }

// remove deletes the directory. What resists is left to the next sweep.
func (s scratch) remove() {
	// A directory's block is freed when its last descriptor is closed, and some disks make that
	// wait for a discard. Holding both directories open lets the slot go on meanwhile.
	held, err := unix.Open(s.workspace(), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	_ = atomicfile.RemoveAll(string(s.stage))
	go func() {
		if err == nil {
			_ = unix.Close(held)
		}
		s.lock.Unlock()
	}()
}
