package trial

import (
	"context"
	"fmt"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/exec"
	"evalctl/jobs/internal/score"
	"evalctl/jobs/internal/spec"
)

// attempt is one execution of one case.
//
// Whatever the runner or a scorer does ends up in the verdict. An error from any step is the
// harness's own, such as a full disk or a shutdown, and the attempt is then thrown away.
type attempt struct {
	*Executor
	slot   *Slot
	c      *spec.Case
	key    Key
	writer *artifacts.TrialWriter // builds the trial's directory

	dir       *attemptDir         // from prepare: the workspace, and the files beside it
	execution artifacts.Execution // from capture: how the runner ended
	evidence  score.Evidence      // from capture: what the scorers judge
	verdict   artifacts.Verdict

	hiddenCopied bool // the workspace has the case's hidden files
}

// producer does the work that a trial judges. A run has one of three:
//
//   - [commandProducer] runs the runner's command;
//   - [builtinProducer] is @oracle, which copies in the case's solution, or @noop;
//   - [rescoreProducer] puts back what the runner did in an earlier run.
type producer interface {
	// produce leaves the work in the attempt's workspace, with no process still running there.
	produce(ctx context.Context, a *attempt) (product, error)
}

// product is a producer's finished work. It is a [freshProduct], except in a rescoring.
type product interface {
	// capture stores what was said and done, and sets the attempt's execution and evidence.
	capture(a *attempt) error
	// score returns one scorer's verdict on the work.
	score(ctx context.Context, a *attempt, scorer spec.Scorer) (artifacts.Score, error)
}

// execute takes the attempt through its four steps, and returns its finished directory.
func (a *attempt) execute(ctx context.Context) (*artifacts.Trial, error) {
	// 1. Prepare: the slot provides a directory with the case's starting tree.
	dir, err := a.slot.workspaces.acquire(a.c.Workspace.Under(a.snapshot.Dir))
	if err != nil {
		return nil, err
	}
	defer a.slot.workspaces.release(dir)
	a.dir = dir
	a.evidence = score.Evidence{Exists: dir.workspace.Exists, Redactor: a.env.redactor}

	// 2. Produce: the runner works in that tree, started by the slot's launcher.
	work, err := a.producer.produce(ctx, a)
	if err != nil {
		return nil, err
	}

	// 3. Capture: store its answer, logs and diff, before any scorer can change them.
	if err := work.capture(a); err != nil {
		return nil, err
	}

	// 4. Score, unless the runner failed and left nothing to judge.
	if !a.failed() {
		if err := a.scoreAll(ctx, work); err != nil {
			return nil, err
		}
	}
	return a.finish()
}

// freshProduct is work that was done in this attempt.
type freshProduct struct {
	result exec.Result
}

func (p freshProduct) capture(a *attempt) error {
	a.recordExit(p.result)
	if a.failed() && !p.result.TimedOut && a.slot.stopping() {
		// A shutdown can fail a runner without a signal, by stopping the network or a model server.
		return ErrShutdown
	}
	replaced, err := a.dir.root.repair()
	if err != nil {
		return err
	}
	if replaced {
		a.failRunner(diag.RunnerFailed, "the runner removed or replaced the directory around its workspace")
	}
	a.readOutput(p.result.Stdout)
	a.readMetrics()
	if err := a.storeStreams(p.result); err != nil {
		return err
	}
	return a.storeChanges()
}

func (freshProduct) score(ctx context.Context, a *attempt, scorer spec.Scorer) (artifacts.Score, error) {
	return a.runScorer(ctx, scorer)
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
	res, err := a.launchScorer(ctx, scorer)
	if err != nil {
		return artifacts.Score{}, err
	}
	result := score.Command(scorer, res, a.env.redactor)
	if result.ErrorCode != "" && a.slot.stopping() {
		return artifacts.Score{}, ErrShutdown
	}
	if err := a.storeScorerFiles(scorer, res, result); err != nil {
		return artifacts.Score{}, err
	}
	return result, nil
}

// finish decides the trial's status, and completes its directory.
func (a *attempt) finish() (*artifacts.Trial, error) {
	v := a.verdict
	v.CaseID = a.c.ID
	v.Repeat = a.key.Repeat
	v.Attempt = a.key.Attempt
	v.Status = artifacts.Error
	if !a.failed() {
		status, broken := score.Status(v.Scores)
		v.Status = status
		if broken != nil {
			v.ErrorCode = broken.ErrorCode
			v.Error = fmt.Sprintf("scorer %s gave no verdict", broken.ID)
		}
	}
	v.OK = v.Status == artifacts.Pass
	if v.Scores == nil {
		v.Scores = []artifacts.Score{} // stored as [], not as null
	}

	input := append(score.RedactJSON(a.c.JSON(), a.env.redactor), '\n')
	if err := a.writer.Add(artifacts.InputFile, input); err != nil {
		return nil, fmt.Errorf("storing the case: %w", err)
	}
	t, err := a.writer.Finish(a.execution, v)
	if err != nil {
		return nil, fmt.Errorf("storing the verdict: %w", err)
	}
	return t, nil
}

// failRunner makes the trial an error, for a reason that is the runner's.
func (a *attempt) failRunner(code diag.Code, why string) {
	why = a.env.redactor.String(why)
	a.execution.ErrorCode, a.execution.Error = &code, why
	a.verdict.ErrorCode, a.verdict.Error = code, why
}

// failed reports whether the trial is an error already, whatever the scorers would say.
func (a *attempt) failed() bool { return a.verdict.ErrorCode != "" }

func (a *attempt) warn(warnings ...diag.Warning) {
	a.verdict.Warnings = append(a.verdict.Warnings, warnings...)
}
