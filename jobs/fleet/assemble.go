package fleet

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/internal/event"
	"evalctl/jobs/internal/statedir"
	"evalctl/jobs/internal/trial"
)

// assemble adds to the local run the results that it lacks, and completes it if those are all.
func (w *waiter) assemble(ctx context.Context, complete bool) (out jobs.Outcome, err error) {
	if out.Run, err = w.localRun(ctx); err != nil {
		return out, err
	}
	if !out.Run.Completed() {
		if err := w.fill(ctx, out.Run.Run, complete); err != nil || !complete {
			return out, err
		}
	}
	out.Report, err = out.Run.Report()
	return out, err
}

// localRun opens the copy of the run in the state directory, which it starts if there is none.
func (w *waiter) localRun(ctx context.Context) (*jobs.Run, error) {
	runs, err := statedir.Runs(w.into.Dir), statedir.Ensure(w.into.Dir)
	if err != nil {
		return nil, err
	}
	artifacts.SweepDrafts(runs)
	draft, run, err := w.shelf.copyHead(ctx, w.record, runs)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	dir := filepath.Join(runs, run.Info.RunID)
	if _, err = os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		if err = w.fetchSnapshot(ctx, run); err == nil {
			err = draft.Publish()
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	local, err := jobs.Open(dir)
	if diag.Is(err, diag.RunNotFound) || err == nil && local.Digest != run.Digest {
		return nil, diag.RunConflict.Errorf("%s exists, and is not the fleet's run of that id", dir).
			Hintf("move it away, or name another --state-dir")
	}
	return local, err
}

func (w *waiter) fill(ctx context.Context, run *artifacts.Run, complete bool) error {
	lock, err := run.Lock()
	if err != nil {
		return err
	}
	defer lock.Unlock()
	if run.Completed() {
		return nil
	}
	a := assembly{shelf: w.shelf, run: run, log: &event.File{Path: run.EventsPath()}}
	defer a.log.Close()
	if err := a.addAll(ctx, w.results); err != nil {
		return err
	}
	if !complete {
		return run.Sync()
	}
	_, err = run.Complete()
	return err
}

// assembly moves results from a shelf into a run whose lock is held.
type assembly struct {
	shelf *shelf
	run   *artifacts.Run
	cases []artifacts.Case
	log   *event.File
}

func (a *assembly) addAll(ctx context.Context, results []*result) (err error) {
	if a.cases, err = a.run.Cases(); err != nil {
		return err
	}
	have := map[artifacts.TrialID]bool{}
	if err := a.run.Recover(func(t *artifacts.Trial, retried bool) { have[t.ID()] = have[t.ID()] || !retried }); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inParallel)
	for _, r := range results {
		group.Go(func() error {
			if r.Trial < 0 || r.Trial >= a.run.Info.TrialCount() {
				return lost("a result", errors.New("the run has no such trial"))
			}
			if id := trial.NthID(r.Trial, a.cases); !have[id] {
				return a.addTrial(ctx, id, r)
			}
			return nil
		})
	}
	return group.Wait()
}

// addTrial adds the result last, so that a trial that is there has all of its attempts.
func (a *assembly) addTrial(ctx context.Context, id artifacts.TrialID, final *result) error {
	for n := 1; n < final.Attempt; n++ {
		r, err := a.shelf.retried(ctx, final.Trial, n)
		if err == nil && r == nil {
			err = lost("an attempt at "+id.String(), fs.ErrNotExist)
		}
		if err == nil {
			err = a.add(ctx, id, r, a.run.PublishAttempt)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return a.add(ctx, id, final, a.run.Publish)
}

func (a *assembly) add(ctx context.Context, id artifacts.TrialID, r *result, publish func(*artifacts.Trial) error) error {
	dir := atomicfile.TempName(a.run.Dir)
	defer func() { _ = os.RemoveAll(dir) }() // what resists is left to the next recovery
	if err := fetch(ctx, a.shelf.files, r.Object, dir, artifacts.WorkspaceDir); err != nil {
		return err
	}
	t, err := artifacts.OpenTrial(dir)
	if err == nil {
		err = t.Verify()
	}
	if err == nil && (t.ID() != id || t.Verdict.Attempt != r.Attempt) {
		err = lost("the result of "+id.String(), errors.New("it holds another trial"))
	}
	if err == nil {
		err = publish(t)
	}
	if err == nil {
		_, err = io.WriteString(a.log, r.Log)
	}
	return err
}
