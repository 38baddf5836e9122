package jobs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/statedir"
	"evalctl/jobs/internal/ticket"
	"evalctl/spool"
)

// Latest stands for the caller's own newest run, wherever a run id is asked for.
const Latest = "latest"

// Store is a state directory, which holds runs/ and spool/. All that is made in it gets the
// directory's own permissions, whatever the umask.
type Store struct{ Dir string }

// Run is a run directory, together with its job if it has one.
type Run struct{ *artifacts.Run }

// Open opens the run in dir, which may be a copy outside any state directory.
func Open(dir string) (*Run, error) {
	run, err := artifacts.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Run{run}, nil
}

// Open opens the run with an id, or [Latest].
func (s Store) Open(id string) (*Run, error) {
	if id == Latest {
		return s.latest()
	}
	if artifacts.IsPlain(id) {
		if run, err := Open(s.runDir(id)); !diag.Is(err, diag.RunNotFound) {
			return run, err
		}
	}
	err := diag.RunNotFound.Errorf("no run %q in %s", id, s.runs()).Hintf("list the runs with: evalctl jobs list")
	ids, _ := atomicfile.Names(s.runs())
	if err.DidYouMean = diag.Nearest(id, ids); err.DidYouMean != "" {
		err.Hint = "did you mean " + err.DidYouMean + "? Otherwise " + err.Hint
	}
	return nil, err
}

func (s Store) latest() (*Run, error) {
	runs, broken, err := s.all()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(runs, (*Run).mine)
	// Passing over a newer run that cannot be read would have a gate judge an older one.
	for _, b := range broken {
		if b.mine && (i < 0 || b.changed.After(runs[i].Info.Acknowledgment.Time)) {
			return nil, b.err
		}
	}
	if i < 0 {
		return nil, diag.RunNotFound.Errorf("user %s has no run in %s", ticket.User(), s.runs()).
			Hintf("start one with evalctl run or evalctl enqueue, or name another --state-dir")
	}
	return runs[i], nil
}

func (r *Run) mine() bool { return r.Info.Acknowledgment.User == ticket.User() }

// brokenRun is a run that cannot be opened, with what its directory tells.
type brokenRun struct {
	id      string
	err     error
	mine    bool
	changed time.Time
}

// all opens every run, newest first.
func (s Store) all() (runs []*Run, broken []brokenRun, err error) {
	ids, err := atomicfile.Names(s.runs())
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return !artifacts.IsPlain(id) }) {
		run, err := Open(s.runDir(id))
		if err == nil {
			runs = append(runs, run)
		} else if info, statErr := os.Stat(s.runDir(id)); statErr == nil && !diag.Is(err, diag.RunNotFound) {
			broken = append(broken, brokenRun{id, err, int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid(), info.ModTime()})
		}
	}
	// The time of creation may be a fixed one; that of the consent is real.
	slices.SortFunc(runs, func(a, b *Run) int {
		return cmp.Or(b.Info.Acknowledgment.Time.Compare(a.Info.Acknowledgment.Time), cmp.Compare(a.Dir, b.Dir))
	})
	return runs, broken, err
}

func (s Store) runs() string            { return statedir.Runs(s.Dir) }
func (s Store) spoolDir() string        { return statedir.Spool(s.Dir) }
func (s Store) runDir(id string) string { return filepath.Join(s.runs(), id) }

// openSpool opens the spool, and makes it if need be.
func (s Store) openSpool() (*spool.Spool, error) {
	if err := statedir.Ensure(s.Dir); err != nil {
		return nil, err
	}
	sp, err := spool.Open(s.spoolDir())
	return sp, spoolError(err)
}

// existingSpool is for those who only look. It returns nil if there is no spool.
func (s Store) existingSpool() (*spool.Spool, error) {
	if _, err := os.Stat(s.spoolDir()); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return s.openSpool()
}

func spoolError(err error) error {
	if errors.Is(err, spool.ErrUnsafe) {
		return diag.SpoolUnsafe.Errorf("%v", err).
			Hintf("whoever can write there can run code as the worker: chmod o-w it, and share it through a group instead")
	}
	return err
}

// store is the state directory that the run is in, unless it is a copy somewhere else.
func (r *Run) store() (Store, bool) {
	dir, err := filepath.Abs(r.Dir)
	s := Store{Dir: filepath.Dir(filepath.Dir(dir))}
	return s, err == nil && dir == s.runDir(r.Info.RunID)
}
