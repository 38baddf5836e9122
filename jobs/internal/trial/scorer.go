package trial

import (
	"context"
	"path"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/exec"
	"evalctl/jobs/internal/score"
	"evalctl/jobs/internal/spec"
)

func (a *attempt) runScorer(ctx context.Context, scorer spec.Scorer) (artifacts.Score, error) {
	if err := a.prepareWorkspace(ctx); err != nil {
		return artifacts.Score{}, err
	}
	res, err := a.launchScorer(ctx, scorer)
	if err != nil {
		return artifacts.Score{}, err
	}
	result := score.Command(scorer, res, a.env.redactor)
	if result.ErrorCode != "" && a.slot.stopping() {
		return result, ErrShutdown
	}
	name := path.Join(artifacts.ScorersDir, scorer.ID)
	cutOut, _, err := a.storeLog(name+".stdout.txt", res.Stdout, scorer.MaxOutputBytes)
	if err != nil {
		return result, err
	}
	cutErr, _, err := a.storeLog(name+".stderr.txt", res.Stderr, scorer.MaxOutputBytes)
	if err != nil {
		return result, err
	}
	if cutOut || cutErr {
		a.warn(diag.OutputTruncated.Warnf("scorer %s wrote more than its max_output_bytes (%d)", scorer.ID, scorer.MaxOutputBytes))
	}
	return result, a.writer.AddJSON(name+".json", result)
}

// prepareWorkspace makes the workspace what the next command scorer would find in a fresh run: with
// the hidden files, and with what the scorers before it leave, such as a build.
func (a *attempt) prepareWorkspace(ctx context.Context) (err error) {
	if !a.hiddenLaid {
		a.hiddenLaid, err = true, a.workspace.Overlay(a.c.Hidden.Under(a.snapshot.Dir))
	}
	for ; err == nil && len(a.skipped) > 0; a.skipped = a.skipped[1:] {
		_, err = a.launchScorer(ctx, a.skipped[0])
	}
	return err
}

func (a *attempt) launchScorer(ctx context.Context, scorer spec.Scorer) (exec.Result, error) {
	stage, err := a.scorerStage()
	if err != nil {
		return exec.Result{}, err
	}
	cmd := a.command(stage, commandLine{argv: scorer.Argv, shell: scorer.Command}, true)
	return a.launch(ctx, cmd, scorer.TimeoutSeconds, scorer.MaxOutputBytes)
}

// scorerStage gives a scorer fresh copies of everything, under a name that neither the runner nor
// the code that an earlier scorer executed could have prepared.
func (a *attempt) scorerStage() (stage, error) {
	if own := a.scratch; !own.reclaim() {
		if err := own.remake(); err != nil {
			return "", err
		}
	}
	s := stage(atomicfile.TempName(string(a.scratch)))
	var private atomicfile.Perm
	if err := private.Mkdir(string(s)); err != nil {
		return "", err
	}
	if err := a.set(s, a.c.JSON(), spec.RunnerDir, spec.ScorerDir); err != nil {
		return "", err
	}
	if metrics := a.execution.Metrics; metrics != nil {
		if err := private.WriteNew(s.metricsFile(), spec.Marshal(metrics)); err != nil {
			return "", err
		}
	}
	return s, private.WriteNew(s.outputFile(), a.evidence.Output.Text())
}
