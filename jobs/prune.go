package jobs

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/spool"
)

// PruneOptions choose among the caller's own runs. Queued and running work is never chosen.
type PruneOptions struct {
	// OlderThan is the least time since the run was completed or last worked on.
	OlderThan time.Duration
	// Unfinished also takes dead, canceled and abandoned runs, and the files in the spool's dead/
	// that belong to no run.
	Unfinished bool
	// Delete removes what is chosen. Without it, Prune only lists.
	Delete bool
}

// Takes reports whether the options choose a run with this status, last changed at that time.
func (o PruneOptions) Takes(status Status, changed time.Time) bool {
	return time.Since(changed) >= o.OlderThan && (status.State == Completed || o.Unfinished && status.Err() != nil)
}

// Prune removes old runs with their jobs, and returns them.
func (s Store) Prune(o PruneOptions) ([]Status, error) {
	runs, _, err := s.all()
	if err != nil {
		return nil, err
	}
	pruned := []Status{}
	for _, run := range runs {
		status, taken, err := run.prune(o)
		if err != nil && !diag.Is(err, diag.RunBusy, diag.RunNotFound) {
			return pruned, err
		}
		if taken && err == nil {
			pruned = append(pruned, status)
		}
	}
	if o.Delete {
		artifacts.SweepDrafts(s.runs())
	}
	rejected, err := s.pruneRejected(o)
	return append(pruned, rejected...), err
}

func (r *Run) prune(o PruneOptions) (Status, bool, error) {
	status, err := r.Status()
	if err != nil || !r.mine() || !o.Takes(status, r.changed()) {
		return status, false, err
	}
	if !o.Delete {
		return status, true, nil
	}
	removed, err := r.removeIf(func(job *spool.Job) bool {
		// It may have been retried or resumed since we looked.
		return status.State == Completed || !isLive(job) && !r.Completed()
	})
	return status, removed, err
}

func (r *Run) changed() time.Time {
	var last time.Time
	for _, path := range []string{r.Dir, r.EventsPath()} {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

// removeIf deletes the run and its job, which may be nil, if they are still unwanted once nobody
// else can change them. The run vanishes by one rename, so that if we die what is left is swept
// away like any draft.
func (r *Run) removeIf(unwanted func(*spool.Job) bool) (bool, error) {
	o, err := r.own()
	if err != nil {
		return false, err
	}
	defer o.release()
	if !unwanted(o.job) {
		return false, nil
	}
	hidden := atomicfile.TempName(filepath.Dir(r.Dir))
	if err := os.Rename(r.Dir, hidden); err != nil {
		return false, err
	}
	if o.job != nil {
		err = o.job.Remove()
	}
	return true, errors.Join(err, atomicfile.RemoveAll(hidden))
}

func (s Store) pruneRejected(o PruneOptions) ([]Status, error) {
	entries, err := s.rejected()
	var pruned []Status
	for _, entry := range entries {
		info, statErr := os.Lstat(entry.Path)
		if statErr != nil || !o.Takes(rejectedStatus(entry), info.ModTime()) {
			continue
		}
		if o.Delete {
			if err := s.removeRejected(entry); err != nil {
				return pruned, err
			}
		}
		pruned = append(pruned, rejectedStatus(entry))
	}
	return pruned, err
}

func (s Store) removeRejected(entry spool.Entry) error {
	sp, err := s.openSpool()
	if err != nil {
		return err
	}
	job, err := sp.Lock(entry)
	if err != nil {
		return err
	}
	defer job.Unlock()
	return job.Remove()
}
