package trial

import (
	"fmt"
	"maps"
	"slices"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/spec"
)

// A saved answer must not pass a question that its runner was never asked. After a change to the
// task, the workspace or the diff, nothing is judged.
//
// The runner saw more, which may or may not pose the question. A change to that gets a warning, and
// matters only if what judges the answer has changed too. Then, for the case's own keys, nothing is
// judged. The tags, the group and the runner itself seldom pose the question, so after a change to
// those the verdict is given, but marked as uncertain.

// OfEarlierRunner reports whether a rescored trial is the work of a runner that its run's snapshot
// does not hold.
func OfEarlierRunner(t *artifacts.Trial) bool { return hasWarning(t, diag.RunnerChanged) }

func hasWarning(t *artifacts.Trial, code diag.Code) bool {
	return slices.ContainsFunc(t.Verdict.Warnings, func(w diag.Warning) bool { return w.Code == code })
}

// differences says what has changed between the saved case and the case as it is now.
type differences struct {
	question, ownKeys, labels, runner, judging bool
}

// compareInputs sets p.warnings, and says why the saved work may be no answer to the case as it is
// now. The reason is empty if it is one.
func (p *savedProduct) compareInputs(a *attempt) (string, error) {
	changed, err := p.findDifferences(a)
	if err != nil {
		return "", fmt.Errorf("comparing the case with the saved one: %w", err)
	}
	switch {
	case changed.question:
		return "the case's task, workspace or diff changed after the runner worked on it; run it again", nil
	case changed.ownKeys && changed.judging:
		return "a key of the case's own changed after the runner worked on it, and so did what judges it; " +
			"run it again, and keep in expect what only scorers read", nil
	}
	if changed.ownKeys || changed.labels {
		p.warnOnce(diag.CasesChanged.Warnf("the tags, the group or a key of its own changed after the runner worked on it"))
	}
	if changed.runner {
		p.warnOnce(diag.RunnerChanged.Warnf("the suite's runner/, command or env changed after the runner worked on it"))
	}
	// An earlier rescoring may have found a change, and its snapshot is all that we have.
	sawOther := len(p.warnings) > 0 || hasWarning(p.trial.Trial, diag.CasesChanged) || OfEarlierRunner(p.trial.Trial)
	if sawOther && changed.judging {
		p.warnOnce(diag.VerdictUncertain.Warnf("what the runner saw has changed, and so has what judges it, " +
			"so its answer may be to another question; undo the first change, or run it again"))
	}
	return "", nil
}

// warnOnce leaves out a warning that the saved trial has already, since those are carried over.
func (p *savedProduct) warnOnce(w diag.Warning) {
	if !hasWarning(p.trial.Trial, w.Code) {
		p.warnings = append(p.warnings, w)
	}
}

func (p *savedProduct) findDifferences(a *attempt) (differences, error) {
	then, err := p.saved.snapshot.Digests(p.trial.c, p.saved.run.Info.Parameters)
	if err != nil {
		return differences{}, err
	}
	now, err := a.snapshot.Digests(a.c, a.run.Info.Parameters)
	if err != nil {
		return differences{}, err
	}
	question := then.Input != now.Input
	if runner := a.run.Info.Runner; isBuiltin(runner) {
		// The oracle is asked for the solution, and neither reads anything else.
		return differences{question: question || runner.Name == spec.Oracle && then.Solution != now.Solution}, nil
	}
	return differences{
		question: question,
		ownKeys:  then.OwnKeys != now.OwnKeys,
		labels:   !slices.Equal(p.trial.c.Tags, a.c.Tags) || p.trial.c.Group != a.c.Group,
		runner:   then.Runner != now.Runner || !maps.Equal(p.saved.run.Info.Runner.Env, a.run.Info.Runner.Env),
		judging:  then.Judging != now.Judging,
	}, nil
}
