package trial

import (
	"fmt"
	"maps"
	"slices"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/spec"
)

// A saved answer must not pass a question that its runner was never asked. The question is the
// task, the workspace, the diff and the case's own keys: after a change to those, nothing is judged.
//
// The runner also saw the case's tags and group, and the suite's runner/ and env. They seldom pose
// the question, so a change to them gets a warning. Only if the case's expectations changed too may
// these belong to another question, and then nothing is judged either.

func labelsChanged() diag.Warning {
	return diag.CasesChanged.Warnf("the tags or group changed after the runner worked on the case")
}

func runnerChanged() diag.Warning {
	return diag.CasesChanged.Warnf("the suite's runner/ or env changed after the runner worked on the case")
}

// OfEarlierRunner reports whether a rescored trial is the work of a runner that its run's snapshot
// does not hold.
func OfEarlierRunner(t *artifacts.Trial) bool {
	return slices.Contains(t.Verdict.Warnings, runnerChanged())
}

// compareInputs sets p.warnings, and says why the saved work may be no answer to the case as it is
// now. The reason is empty if it is one.
func (p *savedProduct) compareInputs(a *attempt) (string, error) {
	changed, err := p.questionChanged(a)
	if err != nil {
		return "", fmt.Errorf("hashing the case: %w", err)
	}
	if changed {
		return "the case's task, workspace, diff or own keys changed after the runner worked on it; " +
			"run it again, and keep in expect what only scorers read", nil
	}
	p.warnings, err = p.otherChanges(a)
	if err != nil {
		return "", fmt.Errorf("hashing the runner: %w", err)
	}
	if len(p.warnings) == 0 {
		return "", nil
	}
	changed, err = p.differs(a, (*spec.Snapshot).ExpectDigest)
	if err != nil {
		return "", fmt.Errorf("hashing the case: %w", err)
	}
	if !changed {
		return "", nil
	}
	return p.warnings[0].Message + ", and so did what is expected of it; undo the first change, or run it again", nil
}

func (p *savedProduct) questionChanged(a *attempt) (bool, error) {
	changed, err := p.differs(a, (*spec.Snapshot).InputDigest)
	if err != nil || changed || a.run.Info.Runner.Name != spec.Oracle {
		return changed, err
	}
	return p.differs(a, (*spec.Snapshot).SolutionDigest)
}

// otherChanges includes those that an earlier rescoring found, whose snapshot is all that we have.
func (p *savedProduct) otherChanges(a *attempt) ([]diag.Warning, error) {
	if isBuiltin(a.run.Info.Runner) {
		return nil, nil // it reads none of them
	}
	then, err := p.saved.snapshot.RunnerDigest()
	if err != nil {
		return nil, err
	}
	now, err := a.snapshot.RunnerDigest()
	if err != nil {
		return nil, err
	}
	var changes []diag.Warning
	sameEnv := maps.Equal(p.saved.run.Info.Runner.Env, a.run.Info.Runner.Env)
	if then != now || !sameEnv || OfEarlierRunner(p.trial.Trial) {
		changes = append(changes, runnerChanged())
	}
	sameLabels := slices.Equal(p.trial.c.Tags, a.c.Tags) && p.trial.c.Group == a.c.Group
	if !sameLabels || slices.Contains(p.trial.Verdict.Warnings, labelsChanged()) {
		changes = append(changes, labelsChanged())
	}
	return changes, nil
}

// differs compares one digest of the saved case and of the case as it is now.
func (p *savedProduct) differs(a *attempt, digest func(*spec.Snapshot, *spec.Case) (string, error)) (bool, error) {
	then, err := digest(p.saved.snapshot, p.trial.c)
	if err != nil {
		return false, err
	}
	now, err := digest(a.snapshot, a.c)
	return then != now, err
}

// newWarnings are those of p.warnings that the saved trial does not have already.
func (p *savedProduct) newWarnings() []diag.Warning {
	return slices.DeleteFunc(slices.Clone(p.warnings), func(w diag.Warning) bool {
		return slices.Contains(p.trial.Verdict.Warnings, w)
	})
}
