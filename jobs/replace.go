package jobs

import (
	"errors"
	"path/filepath"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/queue"
	"evalctl/jobs/internal/statedir"
)

// replacedDir is where a state directory keeps the runs that gave up their ids.
const replacedDir = "replaced"

// moveAside frees the id that wanted has, for [Request.Replace], and tells warn where the run went.
func (s Store) moveAside(wanted artifacts.Info, warn func(diag.Warning)) error {
	path := statedir.Run(s.Dir, wanted.RunID)
	old, err := artifacts.Open(path)
	if err != nil {
		return err
	}
	lock, err := old.Lock()
	if err != nil {
		return err
	}
	defer lock.Unlock()
	// Another process may have replaced the run while we waited for the lock.
	old, err = artifacts.Open(path)
	if err != nil {
		return err
	}
	if err := checkReplaceable(old, wanted); err != nil {
		return err
	}
	if err := s.checkNotOrigin(old); err != nil {
		return err
	}
	if err := atomicfile.EnsureDir(s.Dir, replacedDir); err != nil {
		return err
	}
	kept := filepath.Join(s.Dir, replacedDir, wanted.RunID+"."+newRunID())
	err = statedir.Move(old, kept)
	if errors.Is(err, statedir.ErrHeld) {
		return diag.RunBusy.Errorf("another run is being made from run %s", wanted.RunID).Hintf("try again after that")
	}
	if err != nil {
		return err
	}
	if warn != nil {
		warn(diag.RunReplaced.Warnf("the earlier run %s is kept in %s, until you remove it", wanted.RunID, kept))
	}
	return atomicfile.SyncDir(filepath.Dir(kept))
}

// checkNotOrigin refuses a run that an unfinished one was made from, and may still read.
func (s Store) checkNotOrigin(run *artifacts.Run) error {
	ids, err := atomicfile.Names(statedir.Runs(s.Dir))
	if err != nil {
		return err
	}
	for _, id := range ids {
		other, err := artifacts.Open(statedir.Run(s.Dir, id))
		if err != nil || other.Completed() || other.Info.Origin == nil {
			continue
		}
		if queue.IsOrigin(run.Info.RunID, run.Digest, *other.Info.Origin) {
			return diag.RunBusy.Errorf("run %s was made from run %s, and is not complete", other.Info.RunID, run.Info.RunID).
				Hintf("complete or prune it first, or choose another --run-id")
		}
	}
	return nil
}

func checkReplaceable(old *artifacts.Run, wanted artifacts.Info) error {
	const hint = "choose another --run-id, or leave it out"
	id, origin := wanted.RunID, old.Info.Origin
	isReplay := origin != nil && (origin.Verb == artifacts.VerbReplayFailed || origin.Verb == artifacts.VerbReplayErrors)
	switch {
	case wanted.Origin != nil && wanted.Origin.RunID == id:
		return diag.RunConflict.Errorf("run %s cannot be replaced by its own replay", id).Hintf(hint)
	case !isReplay || old.Info.Schedule != nil:
		return diag.RunConflict.Errorf("run %s exists, and only a replay can be replaced", id).Hintf(hint)
	case !old.Completed():
		return diag.RunBusy.Errorf("run %s is not complete, so it is not replaced", id).
			Hintf("continue it with evalctl run --resume %s, or %s", id, hint)
	}
	return nil
}
