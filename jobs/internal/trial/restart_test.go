package trial

import (
	"fmt"
	"strings"
	"testing"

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

func TestScorerThatAlwaysLosesItsSupervisorGivesNoVerdict(t *testing.T) {
	t.Parallel()
	c := newCounter(t)
	trial := executeSuite(t, newSuite(c.script(`count runner; printf done`), wantsDone,
		commandScorer{"tests", `kill -KILL $PPID`}))

	wantEqual(t, trial.Verdict.ErrorCode, diag.ScorerFailed)
	wantEqual(t, stepsOf(trial), "scorers scorers")
	c.want("runner", 1)
}

func TestWhenAStepIsExecutedAlone(t *testing.T) {
	overlapped := machine.Disturbance{Cause: machine.OutOfMemory}
	var step tries
	step.add(overlapped, false)
	wantEqual(t, step.alone, false)
	step.add(overlapped, false)
	wantEqual(t, step.alone, true)
	wantEqual(t, step.stands(machine.OutOfMemory), true)
	wantEqual(t, step.stands(machine.ProcessLimit), false)

	step = tries{}
	step.add(machine.Disturbance{Cause: machine.DiskFull, AtEnd: true}, false)
	wantEqual(t, step.alone, true)
}

func TestShortageThatOutlastsATrialIsNotItsDoing(t *testing.T) {
	killed := machine.Disturbance{Cause: machine.OutOfMemory, AtEnd: true}
	var step tries
	for range maxRestarts {
		wantEqual(t, step.exhausted(killed.Cause), "")
		step.add(killed, true)
		wantEqual(t, step.stands(killed.Cause), false)
	}
	wantContains(t, step.exhausted(killed.Cause), "all 7 executions were disturbed")
}
