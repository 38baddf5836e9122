package trial

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/glob"
	"evalctl/jobs/internal/score"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/workspace"
)

// Rescore is the [artifacts.Origin] verb of a run whose trials take the runner's work from
// another run.
const Rescore = "rescore"

// savedRun is the run that is being rescored.
type savedRun struct {
	run      *artifacts.Run
	snapshot *spec.Snapshot
	position map[string]int
}

func openSavedRun(dir string) (*savedRun, error) {
	run, err := artifacts.Open(dir)
	if err != nil {
		return nil, err
	}
	cases, err := run.Cases()
	if err != nil {
		return nil, err
	}
	// By content alone, since the run may be a copy that has lost its modes.
	if tree, err := artifacts.DigestTree(run.SnapshotDir()); err != nil || tree.Content != run.Info.Suite.ContentDigest {
		return nil, cmp.Or[error](err, diag.RunCorrupt.Errorf("%s was altered", run.SnapshotDir()).Hintf("restore the run directory from a good copy"))
	}
	s := &savedRun{run: run, position: make(map[string]int, len(cases))}
	for i, c := range cases {
		s.position[c.ID] = i
	}
	s.snapshot, err = spec.OpenSnapshot(run)
	return s, err
}

// savedTrial is one trial of a savedRun, with its case as it was then.
type savedTrial struct {
	*artifacts.Trial
	c    *spec.Case
	diff artifacts.Diff
	// gaps says how the rebuilt workspace differs from the one that the runner left.
	gaps []string
}

func (s *savedRun) trial(id artifacts.TrialID) (t savedTrial, err error) {
	if t.Trial, err = s.run.Trial(id); err != nil {
		return t, err
	}
	if err = t.Verify(); err != nil {
		return t, err
	}
	if t.diff, err = t.Diff(); err != nil {
		return t, err
	}
	t.c, err = s.snapshot.Case(s.position[id.Case])
	return t, err
}

// restore stands in for the runner: it puts back what the runner said and did.
func (a *attempt) restore() error {
	old, err := a.saved.trial(artifacts.TrialID{Case: a.c.ID, Repeat: a.key.Repeat})
	if err != nil {
		return err
	}
	a.execution = old.Execution
	a.warn(old.Verdict.Warnings...)
	if old.diff.IgnoredChanged && a.ignoresLess() {
		// The stored diff says so, since a later rescoring will not know what was ignored at first.
		old.diff.Unlisted = max(old.diff.Unlisted, 1)
	}
	err = a.writer.AddFrom(old.Trial, func(name string) bool {
		return name != artifacts.InputFile && name != artifacts.DiffFile && path.Dir(name) != artifacts.ScorersDir
	})
	if err == nil {
		err = a.writer.AddJSON(artifacts.DiffFile, old.diff)
	}
	if err != nil {
		return err
	}
	if a.verdict.ErrorCode, a.verdict.Error, err = a.unscorable(old); err != nil || a.verdict.ErrorCode != "" {
		return err
	}
	output, err := old.ReadFile(artifacts.OutputFile)
	if err != nil {
		return err
	}
	a.evidence.Output, a.evidence.ExitCode = score.Output{Read: output, Cap: len(output)}, *old.Execution.ExitCode
	for _, change := range old.diff.ChangedPaths {
		if !slices.ContainsFunc(a.snapshot.Ignore, func(g glob.Glob) bool { return g.Covers(change.Path) }) {
			a.evidence.Changes = append(a.evidence.Changes, workspace.Path{Name: change.Path, Status: change.Status})
		}
	}
	if old.gaps, err = a.workspace.Apply(old.Trial); err != nil {
		return err
	}
	return a.settleScores(old)
}

// unscorable says why the saved trial is no answer to the case as it is now, if it is not.
func (a *attempt) unscorable(old savedTrial) (diag.Code, string, error) {
	then, err := a.saved.snapshot.InputDigest(old.c)
	if err != nil {
		return "", "", err
	}
	now, err := a.snapshot.InputDigest(a.c)
	switch e := old.Execution; {
	case err != nil:
		return "", "", err
	case e.ErrorCode != nil:
		return *e.ErrorCode, e.Error, nil
	case then != now || old.Verdict.ErrorCode == diag.InputChanged:
		// After one rescoring, the saved case is not the one that the runner had either.
		return diag.InputChanged, "the case's task, workspace or diff changed after the runner worked on it; run it again", nil
	case !a.exitAccepted(*e.ExitCode):
		return diag.RunnerFailed, "the runner's exit code is not one that the case accepts now", nil
	}
	return "", "", nil
}

// settleScores decides the scorers that must not judge again: an unchanged one keeps its verdict,
// and a changed one that would see less than the runner left gives none.
func (a *attempt) settleScores(old savedTrial) error {
	a.known = map[string]artifacts.Score{}
	for _, scorer := range a.snapshot.Scorers {
		if !scorer.Applies(a.c) {
			continue
		}
		kept, unchanged, err := a.earlierScore(scorer, old)
		if err != nil {
			return err
		}
		if unchanged {
			a.known[scorer.ID] = kept
			if err := a.writer.AddFrom(old.Trial, func(name string) bool { return isScorerFile(name, scorer.ID) }); err != nil {
				return err
			}
		} else if missing := missingEvidence(scorer, old); len(missing) > 0 {
			a.known[scorer.ID] = score.Broken(scorer, "the saved evidence is not whole ("+strings.Join(missing, "; ")+"); run the case again")
		}
	}
	return nil
}

func isScorerFile(name, id string) bool {
	ending, found := strings.CutPrefix(name, path.Join(artifacts.ScorersDir, id))
	return found && slices.Contains([]string{".json", ".stdout.txt", ".stderr.txt"}, ending)
}

// earlierScore finds the verdict that this very scorer gave. One that broke gave none.
func (a *attempt) earlierScore(scorer spec.Scorer, old savedTrial) (artifacts.Score, bool, error) {
	i := slices.IndexFunc(a.saved.snapshot.Scorers, func(s spec.Scorer) bool { return s.ID == scorer.ID })
	j := slices.IndexFunc(old.Verdict.Scores, func(s artifacts.Score) bool { return s.ID == scorer.ID && s.ErrorCode == "" })
	if i < 0 || j < 0 {
		return artifacts.Score{}, false, nil
	}
	then, err := a.saved.snapshot.ScorerDigest(a.saved.snapshot.Scorers[i], old.c)
	if err != nil {
		return artifacts.Score{}, false, err
	}
	now, err := a.snapshot.ScorerDigest(scorer, a.c)
	kept := old.Verdict.Scores[j]
	kept.Required = scorer.Required
	sameEnv := scorer.Name != spec.Command || maps.Equal(a.saved.run.Info.Runner.Env, a.run.Info.Runner.Env)
	return kept, then == now && sameEnv, err
}

func missingEvidence(scorer spec.Scorer, old savedTrial) (missing []string) {
	if score.ReadsOutput(scorer) && old.Execution.OutputTruncated {
		missing = append(missing, "the output was capped")
	}
	if score.ReadsOutput(scorer) && old.Execution.OutputRedacted {
		missing = append(missing, "the output was redacted")
	}
	switch scorer.Name {
	case spec.Command, spec.FileExists:
		missing = append(missing, old.gaps...)
	case spec.WorkspaceDiff:
		if pathsUnknown(old.diff) {
			missing = append(missing, "some changed paths were left out or redacted")
		}
	}
	return missing
}

func pathsUnknown(diff artifacts.Diff) bool {
	renamed := func(c artifacts.Change) bool { return c.Redacted && strings.Contains(c.Path, "[REDACTED]") }
	return diff.Unreadable > 0 || diff.Unlisted > 0 || slices.ContainsFunc(diff.ChangedPaths, renamed)
}

// ignoresLess reports whether the suite now looks at paths that the saved run ignored.
func (a *attempt) ignoresLess() bool {
	return slices.ContainsFunc(a.saved.snapshot.Ignore, func(then glob.Glob) bool {
		return !slices.ContainsFunc(a.snapshot.Ignore, func(now glob.Glob) bool { return now.String() == then.String() })
	})
}

// Checkout rebuilds, in the new directory dir, the workspace that the runner left in a trial. It
// says what could not be restored.
func Checkout(run *artifacts.Run, id artifacts.TrialID, dir string) (gaps []string, err error) {
	saved, err := openSavedRun(run.Dir)
	if err != nil {
		return nil, err
	}
	defer saved.snapshot.Close()
	t, err := saved.trial(id)
	if err != nil {
		return nil, err
	}
	// The run may be a stranger's, whose snapshot could link to any file of ours.
	if err := saved.snapshot.Check(func(*spec.Case) error { return nil }); err != nil {
		return nil, err
	}
	w, err := workspace.Create(dir, t.c.Workspace.Under(saved.snapshot.Dir))
	if err != nil {
		return nil, err
	}
	return w.Apply(t.Trial)
}
