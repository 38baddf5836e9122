package trial

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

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
	root      commandDir
	workspace *workspace.Workspace
	// lock keeps sweeps of the work directory from removing root while this process lives.
	lock *atomicfile.Lock
	// made describes root as it was made.
	made os.FileInfo
	// scoringBegan is by the file system's clock, and beforeScoring is what root held then.
	scoringBegan  time.Time
	beforeScoring []string
}

// removed reports whether root is gone, or is another directory.
func (d *attemptDir) removed() bool {
	info, err := os.Lstat(string(d.root))
	return err != nil || !os.SameFile(info, d.made)
}

// noteScoringBegins is given each scorer's directory when that has just been made.
func (d *attemptDir) noteScoringBegins(scorerDir commandDir) error {
	if !d.scoringBegan.IsZero() {
		return nil
	}
	info, err := os.Lstat(string(scorerDir))
	if err != nil {
		return err
	}
	names, err := atomicfile.Names(string(d.root))
	if err != nil {
		return err
	}
	d.scoringBegan = info.ModTime()
	d.beforeScoring = slices.DeleteFunc(names, func(name string) bool { return name == info.Name() })
	return nil
}

// removeScorersFiles removes what has been added beside the workspace since scoring began.
func (d *attemptDir) removeScorersFiles() error {
	if err := d.root.repair(); err != nil || d.scoringBegan.IsZero() {
		return err
	}
	names, err := atomicfile.Names(string(d.root))
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.Contains(d.beforeScoring, name) {
			_ = atomicfile.RemoveAll(d.root.path(name)) // What stays is found to have been touched.
		}
	}
	return nil
}

func (d *attemptDir) workspaceRemoved() bool { return isMissing(d.workspace.Dir) }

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

// renew makes the directory anew, at the same path, since the runner's files may hold that path.
func (p *workspaceProvider) renew(dir *attemptDir, layers []workspace.Layer) error {
	root := string(dir.root)
	dir.lock.Unlock()
	if err := atomicfile.RemoveAll(root); err != nil {
		return err
	}
	if err := os.MkdirAll(p.workDir, 0o700); err != nil {
		return err
	}
	var private atomicfile.Perm
	if err := private.Mkdir(root); err != nil {
		return err
	}
	lock, err := atomicfile.TryLock(root)
	if err != nil {
		return err
	}
	*dir = attemptDir{root: dir.root, lock: lock}
	return dir.fill(layers)
}

// fill leaves d counting as removed if it fails.
func (d *attemptDir) fill(layers []workspace.Layer) error {
	made, err := os.Lstat(string(d.root))
	if err != nil {
		return err
	}
	w, err := workspace.Create(d.root.path(workspaceName), layers)
	if err != nil {
		return err
	}
	d.made, d.workspace = made, w
	return nil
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
