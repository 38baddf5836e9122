package jobs

import (
	"context"
	"errors"
	"path/filepath"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/local"
	"evalctl/jobs/internal/statedir"
)

// replacedDir is where a state directory keeps the runs that gave up their ids.
const replacedDir = "replaced"

// Replace is [Store.Run] that takes the request's id from a complete replay that has it. Once the new
// run is ready to start, the old one is moved out of the store's runs, and moved is told where to.
// Any other run keeps its id: it may be a baseline, or have a job.
func (s Store) Replace(ctx context.Context, req Request, fg Foreground, moved func(dir string)) (Outcome, error) {
	draft, dir, err := req.draft(s.Dir, nil)
	if err != nil {
		return Outcome{}, err
	}
	defer draft.Close()
	if err := local.CheckRequirements(dir, fg); err != nil {
		return Outcome{}, err
	}
	err = s.moveAside(dir.Info, moved)
	if err != nil && !diag.Is(err, diag.RunNotFound) {
		return Outcome{}, err
	}
	return s.publishAndExecute(ctx, draft, dir, req.Consent, fg)
}

// moveAside frees the id that wanted has.
func (s Store) moveAside(wanted artifacts.Info, moved func(dir string)) error {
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
	moved(kept)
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
		if other.Info.Origin.Digest == run.Digest {
			return diag.RunBusy.Errorf("run %s was made from run %s, and is not complete", other.Info.RunID, run.Info.RunID).
				Hintf("complete or prune it first, or choose another --run-id")
		}
	}
	return nil
}

func checkReplaceable(old *artifacts.Run, wanted artifacts.Info) error {
	const hint = "choose another --run-id, or leave it out"
	id, origin := wanted.RunID, old.Info.Origin
	isReplay := origin != nil && (origin.Verb == replayFailed || origin.Verb == replayErrors)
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
