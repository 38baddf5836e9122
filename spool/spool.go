package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"evalctl/artifacts/atomicfile"
)

var (
	// ErrUnsafe means that any user of the machine could put a job in the spool.
	ErrUnsafe = errors.New("unsafe spool")
	// ErrBusy means that a live process owns the job.
	ErrBusy = errors.New("owned by a live process")
)

// State is the directory that a job is in.
type State string

// The states of a job.
const (
	Staged   State = "tmp"
	Ready    State = "ready"
	Active   State = "active"
	Done     State = "done"
	Dead     State = "dead"
	Canceled State = "canceled"
)

func states() []State { return []State{Staged, Ready, Active, Done, Dead, Canceled} }

func (st State) check() error {
	if !slices.Contains(states(), st) {
		return fmt.Errorf("unknown job state %q: use one of %v", st, states())
	}
	return nil
}

func (st State) hasReason() bool { return st == Dead || st == Canceled }
func (st State) final() bool     { return st == Done || st.hasReason() }

// Spool is a spool directory. It holds nothing open and is safe for concurrent use.
type Spool struct {
	root    string
	parents []string // two if root is a link
	dirs    []string // root and the directories in it
	id      string   // as Open found it
}

// Open opens the spool at dir, making what is missing of it. The parent of dir must exist. The
// error wraps [ErrUnsafe] if everyone can write to the spool, or replace it. Queue directories
// get the same check from whatever stages to them or watches them.
func Open(dir string) (*Spool, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("open spool: %w", err)
	}
	s := &Spool{root: root, parents: []string{filepath.Dir(root)}}
	if target, err := filepath.EvalSymlinks(root); err == nil && target != root {
		s.parents = append(s.parents, filepath.Dir(target))
	}
	s.dirs = []string{root, s.workersDir()}
	for _, st := range states() {
		s.dirs = append(s.dirs, s.dir(st, ""))
	}
	if err := s.checkSafe(); err != nil {
		return nil, err
	}
	for _, dir := range s.dirs {
		if err := s.ensure(dir); err != nil {
			return nil, fmt.Errorf("open spool: %w", err)
		}
	}
	s.id = s.ID()
	return s, nil
}

// ID is the inode number of the directory, which tells a spool from a copy of it. It follows a
// spool that is removed and made again.
func (s *Spool) ID() string {
	info, err := os.Stat(s.root)
	if err != nil {
		return s.id
	}
	return strconv.FormatUint(info.Sys().(*syscall.Stat_t).Ino, 10)
}

// dir is where the jobs of a queue are when in state st.
func (s *Spool) dir(st State, queue string) string {
	if st != Ready {
		queue = ""
	}
	return filepath.Join(s.root, string(st), queue)
}

func (s *Spool) path(st State, k Key) string { return filepath.Join(s.dir(st, k.Queue), k.name()) }

func (s *Spool) workersDir() string { return filepath.Join(s.root, "workers") }

// ensure makes dir, and whatever is missing of the spool above it.
func (s *Spool) ensure(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory: move it out of the way", dir)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if dir != s.root {
		if err := s.ensure(parent); err != nil {
			return err
		}
	}
	return atomicfile.EnsureDir(parent, filepath.Base(dir))
}

// checkSafe refuses a spool in which any user could plant a job for one of the queues.
func (s *Spool) checkSafe(queues ...string) error {
	dirs := slices.Concat(s.parents, s.dirs)
	for _, queue := range queues {
		dirs = append(dirs, s.dir(Ready, queue))
	}
	for i, dir := range dirs {
		info, err := os.Stat(dir)
		if err != nil || !info.IsDir() || info.Mode()&0o002 == 0 {
			continue
		}
		// The sticky bit stops others from replacing the spool, but not from adding to it.
		if i >= len(s.parents) || info.Mode()&fs.ModeSticky == 0 {
			return fmt.Errorf("%w: everyone can write to %s (close it with chmod o-w)", ErrUnsafe, dir)
		}
	}
	return nil
}
