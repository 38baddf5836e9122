package trial

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/machine"
)

// counter gives scripts the commands "count NAME", which notes an execution, and "first NAME", which
// also succeeds only the first time.
type counter struct {
	t   *testing.T
	dir string
}

func newCounter(t *testing.T) counter { return counter{t, t.TempDir()} }

func (c counter) script(text string) string {
	const functions = `count() { echo >> "%[1]s/$1"; }; first() { count $1; mkdir "%[1]s/$1.done" 2>/dev/null; }; `
	return fmt.Sprintf(functions, c.dir) + text
}

func (c counter) want(name string, executions int) {
	c.t.Helper()
	wantEqual(c.t, len(readFile(c.t, c.dir+"/"+name)), executions)
}

func stepsOf(trial *artifacts.Trial) string {
	var steps []string
	for _, restart := range trial.Verdict.Restarts {
		steps = append(steps, restart.Step)
	}
	return strings.Join(steps, " ")
}

func TestKilledScorerIsRepeatedWithoutTheRunner(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(c.script(`count runner; echo fixed > src; rm old; printf done`),
		`{"id": "c", "task": "t", "workspace": {"src": "bug", "old": "", "kept": "x"}, "hidden": {"test": "real"}}`,
		commandScorer{"build", `mkdir build && test ! -e old && test "$(cat src kept test)" = "fixed` + "\n" + `xreal"`},
		commandScorer{"tests", c.script(`touch old; rm src kept test; first tests || exit 0; echo so far; kill -KILL $$`)}))

	wantEqual(t, scoresOf(trial), []string{"build pass", "tests pass"})
	c.want("runner", 1)
	c.want("tests", 2)
	restart := trial.Verdict.Restarts[0]
	restart.DurationMS = 0
	wantEqual(t, restart, artifacts.Restart{
		Step: "scorers", Reason: "the command was killed", Ending: "scorer tests died of signal 9 (killed)",
	})
	wantEqual(t, storedFile(t, trial, "restarts/1.stdout.txt"), "so far\n")
	wantEqual(t, storedFile(t, trial, "scorers/tests.stdout.txt"), "")
}

func TestCodeThatCrashesItsTestsFails(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]struct {
		script     string
		executions int
	}{
		"exit":              {`exit 1`, 1},
		"segfault":          {`kill -SEGV $$`, 1},
		"kill":              {`kill -KILL $$`, 3},
		"message":           {`echo No space left on device; exit 1`, 3},
		"removed workspace": {`rm -r "$EVALCTL_WORKSPACE"; exit 1`, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCounter(t)
			trial := executeSuite(t, newSuite(c.script(`count runner; printf done`), wantsDone,
				commandScorer{"tests", c.script(`count tests; ` + crash.script)}))

			wantEqual(t, trial.Verdict.Status, artifacts.Fail)
			c.want("runner", 1)
			c.want("tests", crash.executions)
			wantEqual(t, len(trial.Verdict.Restarts), crash.executions-1)
		})
	}
}

func TestMessagesNeverGiveARunnerAnotherChance(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(c.script(`count runner; echo No space left on device >&2`), wantsDone))

	wantEqual(t, trial.Verdict.Status, artifacts.Fail)
	c.want("runner", 1)
}

func TestRestartedRunnerKeepsItsCost(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(c.script(`echo '{"cost_usd": 2}' > "$EVALCTL_METRICS_FILE"
		first runner && kill -KILL $$; printf done`), wantsDone))

	wantEqual(t, trial.Verdict.Status, artifacts.Pass)
	wantEqual(t, stepsOf(trial), "runner")
	wantEqual(t, trial.Verdict.Restarts[0].Metrics, map[string]float64{"cost_usd": 2})
	wantEqual(t, trial.Execution.Metrics, map[string]float64{"cost_usd": 2})
}

func TestRunnerIsRepeatedIfItsWorkCannotBeRestored(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	// What it does in .git is ignored, and so is not stored.
	trial := executeSuite(t, newSuite(c.script(`count runner; mkdir .git; printf done`), wantsDone,
		commandScorer{"tests", c.script(`first tests && rm -r "${EVALCTL_WORKSPACE%/*}"; test -d "$EVALCTL_WORKSPACE/.git"`)}))

	wantEqual(t, trial.Verdict.Status, artifacts.Pass)
	wantEqual(t, stepsOf(trial), "scorers runner")
	c.want("runner", 2)
}

func TestFilesDeletedByACleanerGiveNoPass(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(c.script(`touch secret; first runner && find .. -type f -exec rm {} +; true`),
		`{"id": "c", "task": "t", "expect": {"files_forbidden": "secret"}}`))

	wantEqual(t, trial.Verdict.Status, artifacts.Fail)
	wantEqual(t, stepsOf(trial), "runner")
}

func TestScorerThatAlwaysLosesItsSupervisorGivesNoVerdict(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(c.script(`count runner; printf done`), wantsDone,
		commandScorer{"tests", `kill -KILL $PPID`}))

	wantEqual(t, trial.Verdict.ErrorCode, diag.ScorerFailed)
	wantEqual(t, stepsOf(trial), "scorers scorers")
	c.want("runner", 1)
}

// killedOnce is a scorer that does something, is killed the first time, and then ends as the rest says.
func (c counter) killedOnce(before, after string) commandScorer {
	return commandScorer{"tests", c.script(before + "; first tests && kill -KILL $$; " + after)}
}

func TestWhatAScorerMadeBesideTheWorkspaceIsRemoved(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(`printf done`, wantsDone, c.killedOnce("mkdir ../build || exit 1", "true")))

	wantEqual(t, trial.Verdict.Status, artifacts.Pass)
}

func TestRemovedWorkspaceIsRebuiltAtItsPath(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(`touch f; ln -s "$PWD/f" link; printf done`, wantsDone,
		commandScorer{"tests", c.script(`first tests && rm -r "${EVALCTL_WORKSPACE%/*}"; test -e link`)}))

	wantEqual(t, trial.Verdict.Status, artifacts.Pass)
	wantEqual(t, stepsOf(trial), "scorers")
}

func TestFailureAfterAnInexactRestoreIsNoVerdict(t *testing.T) {
	t.Parallel()
	for scorer, want := range map[string]artifacts.Status{"true": artifacts.Fail, "touch .git/lock": artifacts.Error} {
		c := newCounter(t)
		// The pause lets the file system's clock move on.
		trial := executeSuite(t, newSuite(`mkdir .git; printf done`, wantsDone,
			c.killedOnce("sleep 0.02; "+scorer, "exit 1")))
		wantEqual(t, trial.Verdict.Status, want)
	}
}

func TestScorerKeepsItsFirstSoundVerdict(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(`mkdir .git`, `{"id": "c", "task": "t", "expect": {"files_exist": [".git/made"]}}`,
		commandScorer{"flaky", c.script(`! first flaky`)}, c.killedOnce("touch .git/made", "true")))

	wantEqual(t, scoresOf(trial), []string{"file-exists fail", "flaky fail", "tests pass"})
	c.want("flaky", 2)
}

func TestRunnerWhoseVerdictIsKnownGetsNoOtherChance(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	// A FIFO is not stored, and so cannot be put back.
	trial := executeSuite(t, newSuite(c.script(`mkfifo pipe; first runner || printf done`), wantsDone,
		c.killedOnce("rm pipe", "true")))

	wantEqual(t, trial.Verdict.Status, artifacts.Fail)
	wantEqual(t, scoresOf(trial), []string{"exact fail"})
	c.want("runner", 1)
}

func TestChangingCausesEarnNoMoreChances(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(c.script(`count runner
		first a && kill -KILL $$; first b && kill -KILL $PPID && exit; first c && kill -KILL $$; printf done`), wantsDone))

	wantEqual(t, trial.Verdict.Status, artifacts.Error)
	c.want("runner", 3)
}

func TestWhenAStepIsExecutedAlone(t *testing.T) {
	overlapped := &disturbance{Disturbance: machine.Disturbance{Cause: machine.OutOfMemory}}
	var step tries
	step.add(overlapped)
	wantEqual(t, step.alone, false)
	step.add(overlapped)
	wantEqual(t, step.alone, true)
	wantEqual(t, step.stands(overlapped), true)

	step = tries{}
	step.add(&disturbance{Disturbance: machine.Disturbance{Cause: machine.DiskFull, AtEnd: true}})
	wantEqual(t, step.alone, true)
}

func TestShortageThatOutlastsATrialIsNotItsDoing(t *testing.T) {
	killed := &disturbance{Disturbance: machine.Disturbance{Cause: machine.OutOfMemory, AtEnd: true}, fromOutside: true}
	var step tries
	for range maxRestarts {
		wantEqual(t, step.exhausted(killed), "")
		step.add(killed)
		wantEqual(t, step.stands(killed), false)
	}
	wantContains(t, step.exhausted(killed), "all 7 executions were disturbed")
}

func TestTrialThatWaitsToBeAloneHoldsBackNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots, started := NewSlots(3, SlotConfig{}), make(chan string, 3)
		execute := func(slot *Slot, mode lockMode) {
			if err := slot.lock(context.Background(), mode); err != nil {
				t.Error(err)
			}
			defer slot.unlock()
			started <- fmt.Sprint("slot ", slot.Index, " at minute ", time.Now().UTC().Minute())
			time.Sleep(time.Minute)
		}
		go execute(slots[0], shared)
		synctest.Wait()
		go execute(slots[1], exclusive)
		synctest.Wait()
		execute(slots[2], shared)

		got := []string{<-started, <-started, <-started}
		wantEqual(t, got, []string{"slot 0 at minute 0", "slot 1 at minute 1", "slot 2 at minute 2"})
	})
}
