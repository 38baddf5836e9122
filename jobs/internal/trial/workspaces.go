package trial

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"evalctl/artifacts/atomicfile"
	"evalctl/jobs/internal/workspace"
)

// ScratchPrefix starts the name of each attempt's directory in the work directory.
const ScratchPrefix = "evalctl-trial-"

const workspaceName = "workspace"

// workspaceProvider gives each attempt of a slot its directory, and takes it back. Every attempt
// gets a new one.
type workspaceProvider struct {
	workDir string
}

// attemptDir is where one attempt works.
type attemptDir struct {
	// root holds the runner's files, the workspace, and a directory for each command scorer.
	root       commandDir
	workspace  *workspace.Workspace
	scorerDirs []commandDir
	// lock keeps sweeps of the work directory from removing root while this process lives.
	lock *atomicfile.Lock
	// made describes root as it was made.
	made os.FileInfo
}

// removed reports whether root is gone, or is another directory.
func (d *attemptDir) removed() bool {
	info, err := os.Lstat(string(d.root))
	return err != nil || !os.SameFile(info, d.made)
}

// removeScorerDirs frees the space that the scorers took beside the workspace.
func (d *attemptDir) removeScorerDirs() error {
	if err := d.root.repair(); err != nil {
		return err
	}
	for _, dir := range d.scorerDirs {
		_ = atomicfile.RemoveAll(string(dir)) // Each scorer gets a new one, so what is left harms none.
	}
	d.scorerDirs = nil
	return nil
}

func (d *attemptDir) workspaceRemoved() bool {
	_, err := os.Lstat(d.workspace.Dir)
	return errors.Is(err, fs.ErrNotExist)
}

// acquire returns a directory whose workspace holds the layers and nothing else.
func (p *workspaceProvider) acquire(layers []workspace.Layer) (*attemptDir, error) {
	root, lock, err := p.makeRoot()
	if err != nil {
		return nil, fmt.Errorf("making scratch space: %w", err)
	}
	dir := &attemptDir{root: commandDir(root), lock: lock}
	if err := dir.fill(layers); err != nil {
		_ = p.release(dir) // The first error says more.
		return nil, fmt.Errorf("making the workspace: %w", err)
	}
	return dir, nil
}

func (d *attemptDir) fill(layers []workspace.Layer) (err error) {
	d.made, err = os.Lstat(string(d.root))
	if err != nil {
		return err
	}
	d.workspace, err = workspace.Create(d.root.path(workspaceName), layers)
	return err
}

func (p *workspaceProvider) makeRoot() (string, *atomicfile.Lock, error) {
	var private atomicfile.Perm
	root, lock, err := private.LockedDir(p.workDir, ScratchPrefix)
	if !errors.Is(err, fs.ErrNotExist) {
		return root, lock, err
	}
	// A cleaner of temporary files has removed the work directory.
	if err := os.MkdirAll(p.workDir, 0o700); err != nil {
		return "", nil, err
	}
	return private.LockedDir(p.workDir, ScratchPrefix)
}

// release deletes the directory. What cannot be deleted is left to the next sweep.
func (p *workspaceProvider) release(dir *attemptDir) error {
	// A directory's block is freed when its last descriptor is closed, and some disks make that
	// wait for a discard. Closing both directories in the background lets the slot go on meanwhile.
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, openErr := unix.Open(dir.root.path(workspaceName), flags, 0)
	err := atomicfile.RemoveAll(string(dir.root))
	go func() {
		if openErr == nil {
			_ = unix.Close(fd)
		}
		dir.lock.Unlock()
	}()
	return err
}
