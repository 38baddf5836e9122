package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/score"
	"evalctl/jobs/internal/spec"
)

// scoreUntilUndisturbed scores the work, and again while the machine may have caused a failure.
// The runner has been paid for, so it is left out of that if at all possible.
func (a *attempt) scoreUntilUndisturbed(ctx context.Context, work product) error {
	for {
		a.disturbance = disturbance{}
		err := a.checkWrite(a.scoreAll(ctx, work))
		if !errors.Is(err, errDisturbed) {
			return err
		}
		if why := a.history.scorers.exhausted(a.disturbance.Cause); why != "" {
			a.verdict.ErrorCode, a.verdict.Error = diag.ScorerFailed, "the scorers gave no verdict: "+why
			return nil
		}
		if err := a.restartScorers(ctx); err != nil {
			return err
		}
	}
}

// scoreAll collects the verdict of each scorer that applies to the case. The snapshot lists the
// built-ins first, so that hidden files cannot satisfy them.
func (a *attempt) scoreAll(ctx context.Context, work product) error {
	for _, scorer := range a.snapshot.Scorers {
		if !scorer.Applies(a.c) {
			continue
		}
		result, err := work.score(ctx, a, scorer)
		if err != nil {
			return err
		}
		a.verdict.Scores = append(a.verdict.Scores, result)
	}
	return nil
}

// runScorer has a built-in judge the evidence, or runs a command scorer in the workspace. The
// hidden files are copied there before the first such command.
func (a *attempt) runScorer(ctx context.Context, scorer spec.Scorer) (artifacts.Score, error) {
	if scorer.Name != spec.Command {
		return score.BuiltIn(scorer, a.c.Expect, a.evidence), nil
	}
	ended, err := a.launchScorer(ctx, scorer)
	if err != nil && !errors.Is(err, errDisturbed) {
		return artifacts.Score{}, err
	}
	if err != nil {
		a.scorerRuns = append(a.scorerRuns, scorerRun{scorer, ended.Result, score.Broken(scorer, string(a.disturbance.Cause))})
		return artifacts.Score{}, err
	}
	result := score.Command(scorer, ended.Result, a.env.redactor)
	if result.ErrorCode != "" && a.slot.stopping() {
		return artifacts.Score{}, ErrShutdown
	}
	a.scorerRuns = append(a.scorerRuns, scorerRun{scorer, ended.Result, result})
	if result.OK {
		return result, nil
	}
	// A disturbance of an earlier scorer counts too, since that one may have built what this one tests.
	a.noteDisturbance(ended.seen.Suspect(ended.Result), ended)
	return result, a.checkFailure(&a.history.scorers)
}

func (a *attempt) scoringTime() (sum time.Duration) {
	for _, run := range a.scorerRuns {
		sum += run.result.Duration
	}
	return sum
}

// restartScorers sets the scorers' execution aside, undoes it, and waits for the turn of the next.
func (a *attempt) restartScorers(ctx context.Context) error {
	d := a.disturbance
	restart := artifacts.Restart{Step: scorersStep, Reason: string(d.Cause), DurationMS: a.scoringTime().Milliseconds()}
	a.verdict.Scores, a.scorerRuns = nil, nil
	a.hiddenCopied, a.confirmed = false, ""

	err := a.restoreWorkspace()
	if errors.Is(err, errWorkspaceLost) {
		a.releaseDir()
	}
	a.countRestart(&a.history.scorers, d.Disturbance)
	a.recordRestart(restart, d.command)
	if err != nil && !atomicfile.IsFull(err) {
		return err
	}

	// What the scorers wrote in ignored paths may be left, and be what keeps the disk full.
	mayHoldSpace := a.changes.IgnoredChanged()
	for atomicfile.IsFull(err) && a.slot.wait(ctx, err, !mayHoldSpace) {
		err = a.restoreWorkspace()
	}
	if err == nil {
		err = a.awaitTurn(ctx, !mayHoldSpace)
	}
	if atomicfile.IsFull(err) && mayHoldSpace {
		return errWorkspaceLost
	}
	return err
}

// restoreWorkspace puts the workspace back as the runner left it, since a scorer may not work a
// second time in what it has changed. It fails with [errWorkspaceLost] if that cannot be done.
func (a *attempt) restoreWorkspace() error {
	if a.runner == nil {
		return errWorkspaceLost // The work of the other producers is free to make again.
	}
	if a.dir == nil || a.dir.removed() || a.dir.workspaceRemoved() {
		if a.changes.IgnoredChanged() {
			return errWorkspaceLost
		}
		a.releaseDir()
		if err := a.acquireDir(); err != nil {
			return err
		}
	}
	if err := a.dir.removeScorerDirs(); err != nil {
		return err
	}
	restored, err := a.dir.workspace.Restore(a.changes, a.snapshot.Ignore)
	if err != nil {
		return fmt.Errorf("restoring the workspace: %w", err)
	}
	if !restored {
		return errWorkspaceLost
	}
	return nil
}
