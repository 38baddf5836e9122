package trial

import (
	"context"
	"fmt"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/score"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/workspace"
)

// attempt is one execution of one case, in a directory of its own.
type attempt struct {
	*Executor
	slot   *Slot
	c      *spec.Case
	key    Key
	writer *artifacts.TrialWriter

	scratch   stage
	workspace *workspace.Workspace
	evidence  score.Evidence
	execution artifacts.Execution
	verdict   artifacts.Verdict
	// known holds, by scorer id, the scores that a rescoring has settled without the scorer.
	known map[string]artifacts.Score
	// skipped lists the command scorers among those, while the workspace lacks what they leave in it.
	skipped    []spec.Scorer
	hiddenLaid bool
}

func (a *attempt) execute(ctx context.Context) (*artifacts.Trial, error) {
	scratch, err := newScratch(a.slot.config.WorkDir)
	if err != nil {
		return nil, err
	}
	defer scratch.remove()
	a.scratch = scratch.stage

	if a.workspace, err = workspace.Create(scratch.workspace(), a.c.Workspace.Under(a.snapshot.Dir)); err != nil {
		return nil, fmt.Errorf("making the workspace: %w", err)
	}
	a.evidence.Exists, a.evidence.Redactor = a.workspace.Exists, a.env.redactor
	if a.saved != nil {
		err = a.restore()
	} else {
		err = a.act(ctx)
	}
	if err == nil && a.verdict.ErrorCode == "" {
		err = a.judge(ctx)
	}
	if err != nil {
		return nil, err
	}
	return a.finish()
}

// judge runs the scorers. The built-ins go first, so that hidden files cannot satisfy them.
func (a *attempt) judge(ctx context.Context) error {
	for _, scorer := range a.snapshot.Scorers {
		result, known := a.known[scorer.ID]
		switch {
		case !scorer.Applies(a.c):
			continue
		case known && scorer.Name == spec.Command:
			a.skipped = append(a.skipped, scorer)
		case known:
		case scorer.Name != spec.Command:
			result = score.BuiltIn(scorer, a.c.Expect, a.evidence)
		default:
			var err error
			if result, err = a.runScorer(ctx, scorer); err != nil {
				return err
			}
		}
		a.verdict.Scores = append(a.verdict.Scores, result)
	}
	return nil
}

func (a *attempt) failRunner(code diag.Code, why string) {
	why = a.env.redactor.String(why)
	a.execution.ErrorCode, a.execution.Error = &code, why
	a.verdict.ErrorCode, a.verdict.Error = code, why
}

func (a *attempt) warn(warnings ...diag.Warning) {
	a.verdict.Warnings = append(a.verdict.Warnings, warnings...)
}

func (a *attempt) finish() (*artifacts.Trial, error) {
	v := a.verdict
	v.CaseID, v.Repeat, v.Attempt, v.Status = a.c.ID, a.key.Repeat, a.key.Attempt, artifacts.Error
	if v.ErrorCode == "" {
		var broken *artifacts.Score
		if v.Status, broken = score.Status(v.Scores); broken != nil {
			v.ErrorCode, v.Error = broken.ErrorCode, fmt.Sprintf("scorer %s gave no verdict", broken.ID)
		}
	}
	if v.Scores == nil {
		v.Scores = []artifacts.Score{}
	}
	v.OK = v.Status == artifacts.Pass
	if err := a.writer.Add(artifacts.InputFile, append(score.RedactJSON(a.c.JSON(), a.env.redactor), '\n')); err != nil {
		return nil, err
	}
	return a.writer.Finish(a.execution, v)
}
