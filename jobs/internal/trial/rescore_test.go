package trial

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

// rescore executes the suite before, and then scores that trial again with the suite after.
func rescore(t *testing.T, before, after suiteFiles) (saved, rescored *artifacts.Trial) {
	t.Helper()
	run := newRun(t, before, artifacts.Info{})
	saved = executeRun(t, run)
	origin := &artifacts.Origin{Verb: artifacts.VerbRescore, RunID: run.Info.RunID, Dir: run.Dir}
	return saved, executeRun(t, newRun(t, after, artifacts.Info{Origin: origin}))
}

func TestRescoreJudgesSavedWorkWithoutTheRunner(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "log")
	script := fmt.Sprintf(`echo runner >> '%s'; echo fixed > file; printf finished`, log)
	const corrected = `{"id": "c", "task": "Do it.", "expect": {"exact": "finished", "files_changed": ["file"]}}`

	saved, rescored := rescore(t,
		newSuite(script, wantsDone),
		newSuite(script, corrected, commandScorer{"tests", `grep fixed file`}))

	wantEqual(t, scoresOf(saved), []string{"exact fail"})
	wantEqual(t, scoresOf(rescored), []string{"exact pass", "workspace-diff pass", "tests pass"})
	wantEqual(t, readFile(t, log), "runner\n")
	wantEqual(t, rescored.Execution, saved.Execution)
	wantEqual(t, storedFile(t, rescored, artifacts.PatchFile), storedFile(t, saved, artifacts.PatchFile))
}

func TestRescoreRunsAnUnchangedScorerOnlyForALaterOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		added   []commandScorer
		wantLog string
	}{
		"nothing after it": {nil, "build\n"},
		"two new scorers":  {[]commandScorer{{"a", `test -f built`}, {"b", `test -f built`}}, "build\nbuild\n"},
	} {
		t.Run(name, func(t *testing.T) {
			log := filepath.Join(t.TempDir(), "log")
			build := commandScorer{"build", fmt.Sprintf(`echo build >> '%[1]s'; cat '%[1]s'; touch built`, log)}

			_, rescored := rescore(t,
				newSuite(`printf done`, wantsDone, build),
				newSuite(`printf done`, wantsDone, append([]commandScorer{build}, c.added...)...))

			wantEqual(t, rescored.Verdict.Status, artifacts.Pass)
			wantEqual(t, readFile(t, log), c.wantLog)
			wantEqual(t, storedFile(t, rescored, "scorers/build.stdout.txt"), "build\n")
		})
	}
}

func TestRescoreRefusesAChangedTask(t *testing.T) {
	t.Parallel()
	_, rescored := rescore(t,
		newSuite(`printf done`, wantsDone),
		newSuite(`printf done`, `{"id": "c", "task": "Do something else.", "expect": {"exact": "done"}}`))

	wantEqual(t, rescored.Verdict.ErrorCode, diag.InputChanged)
	wantEmpty(t, rescored.Verdict.Scores)
	wantEqual(t, storedFile(t, rescored, artifacts.OutputFile), "done")
}

func TestRescoreKeepsTheRunnersError(t *testing.T) {
	t.Parallel()
	files := newSuite(`printf done; exit 1`, wantsDone)
	saved, rescored := rescore(t, files, files)

	wantEqual(t, rescored.Verdict.ErrorCode, diag.RunnerFailed)
	wantEqual(t, rescored.Verdict, saved.Verdict)
}

func TestRescoreGivesNoNewVerdictOnIncompleteEvidence(t *testing.T) {
	t.Parallel()
	const script = `mkfifo pipe; printf done` // Special files are not stored.
	_, rescored := rescore(t,
		newSuite(script, wantsDone),
		newSuite(script, wantsDone, commandScorer{"tests", `test ! -e pipe`}))

	wantEqual(t, rescored.Verdict.Status, artifacts.Error)
	wantEqual(t, scoresOf(rescored), []string{"exact pass", "tests error"})
}

func TestCheckoutRebuildsTheRunnersWorkspace(t *testing.T) {
	t.Parallel()
	run := newRun(t, newSuite(`echo new > edited`,
		`{"id": "c", "task": "t", "workspace": {"edited": "old", "kept": "same"}, "hidden": {"test": ""}}`,
		commandScorer{"tests", `true`}), artifacts.Info{})
	trial := executeRun(t, run)
	dir := filepath.Join(t.TempDir(), "checkout")

	gaps, err := Checkout(run, trial.ID(), dir)
	check(t, err)
	wantEmpty(t, gaps)
	wantEqual(t, readFile(t, filepath.Join(dir, "edited")), "new\n")
	wantEqual(t, readFile(t, filepath.Join(dir, "kept")), "same")
	_, err = os.Lstat(filepath.Join(dir, "test"))
	wantErrorIs(t, err, fs.ErrNotExist)
}
