package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"evalctl/artifacts"
)

// scriptedCase says in shell code what its runner and its scorer do. The scorer passes on exit 0.
type scriptedCase struct{ id, runner, scorer string }

// scriptPrelude notes each execution, and hides what commands say of their troubles, so that
// evalctl has to see those by itself. A script signals with mark, and waits for a signal with await.
const scriptPrelude = `exec 2>/dev/null
echo "$EVALCTL_CASE_ID.$STEP" >> "$PROJECT/starts"
mark() { : > "$PROJECT/$1"; }
await() { until [ -e "$PROJECT/$1" ]; do sleep 0.02; done; }
`

// scriptedSuite writes the suite s. Its binaries are the plain ones, which fit under small caps.
func (p *project) scriptedSuite(scorerTimeout float64, cases ...scriptedCase) {
	p.t.Helper()
	p.bin = plainBinDir(p.t)
	p.write("evals/suites/s/suite.json", fmt.Sprintf(`{
		"runner": {"argv": ["sh", "run.sh"], "env": {"PROJECT": %q}},
		"scorers": [{"name": "command", "id": "tests", "argv": ["sh", "test.sh"], "verdict": "exit-code",
			"timeout_seconds": %g}]}`, p.dir, scorerTimeout))
	var lines strings.Builder
	for _, c := range cases {
		runner, _ := json.Marshal("STEP=runner\n" + scriptPrelude + c.runner)
		scorer, _ := json.Marshal("STEP=scorer\n" + scriptPrelude + c.scorer)
		fmt.Fprintf(&lines, `{"id": %q, "task": "t", "workspace": {"run.sh": %s}, "hidden": {"test.sh": %s}}`+"\n",
			c.id, runner, scorer)
	}
	p.write("evals/suites/s/cases.jsonl", lines.String())
}

func (p *project) awaitMark(name string) {
	p.t.Helper()
	eventually(p.t, "a script marks "+name, func() bool { return pathExists(p.path(name)) })
}

func (p *project) executions(id, step string) int {
	return strings.Count("\n"+strings.ReplaceAll(p.read("starts"), "\n", "\n\n"), "\n"+id+"."+step+"\n")
}

func (p *project) verdict(run, id string) artifacts.Verdict {
	p.t.Helper()
	trial, err := artifacts.OpenTrial(p.path("evals/runs", run, "cases", id))
	orFatal(p.t, err)
	orFatal(p.t, trial.Verify())
	return trial.Verdict
}

// wantTrial requires a status in the run s, and how often the case's runner and scorer were executed.
func (p *project) wantTrial(id string, status artifacts.Status, runners, scorers int) artifacts.Verdict {
	p.t.Helper()
	v := p.verdict("s", id)
	gotRunners, gotScorers := p.executions(id, "runner"), p.executions(id, "scorer")
	if v.Status != status || gotRunners != runners || gotScorers != scorers {
		p.t.Errorf("%s: want %s after %d runners and %d scorers, got %d and %d: %+v",
			id, status, runners, scorers, gotRunners, gotScorers, v)
	}
	return v
}

func (p *project) runScripted(slots string) *exec.Cmd {
	return p.command("evalctl", "--json", "run", "s", "--run-id", "s", "--jobs", slots)
}

func wantRestart(t *testing.T, v artifacts.Verdict, step, reason string) {
	t.Helper()
	if len(v.Restarts) == 0 || v.Restarts[0].Step != step || !strings.Contains(v.Restarts[0].Reason, reason) {
		t.Errorf("%s: want a restart of the %s for %q, got %+v", v.CaseID, step, reason, v.Restarts)
	}
}

func TestDiskFilledDuringAScorer(t *testing.T) {
	t.Parallel()
	p, fill := smallDisk(t, "TMPDIR")
	// The scorer works only in a workspace that it has not been in, and ends after space is back.
	p.scriptedSuite(60, scriptedCase{"c", "echo fixed > src", `
		grep -q fixed src && mkdir build && echo broken > src || exit 2
		mark scoring; await full
		head -c 1000000 /dev/zero > build/out; wrote=$?
		sleep 0.3; mark wrote; await freed; exit $wrote`})
	run := startProcess(t, p.runScripted("1"))
	p.awaitMark("scoring")
	free := fill()
	p.write("full", "")
	p.awaitMark("wrote")
	free()
	p.write("freed", "")

	if a := run.answer(0); !a.warns("W_TRIAL_RESTARTED") {
		t.Errorf("no warning: %s", a.raw)
	}
	wantRestart(t, p.wantTrial("c", artifacts.Pass, 1, 2), "scorers", "disk was full")
}

func TestTrialsThatFillTheDiskAreFoundAlone(t *testing.T) {
	t.Parallel()
	p, _ := smallDisk(t, "TMPDIR")
	const filler = `cat /dev/zero > big; sleep 0.2; true`
	p.scriptedSuite(60,
		scriptedCase{"a", filler, "false"}, scriptedCase{"b", filler, "false"},
		scriptedCase{"c", "echo cat /dev/zero > code", "sh code > big; false"},
		scriptedCase{"innocent", "sleep 0.1; head -c 500000 /dev/zero > out; true", "test -s out"})
	a := startProcess(t, p.runScripted("4")).answer(0)

	if want := (counts{Pass: 1, Error: 3}); a.Data.Run.StatusCounts != want {
		t.Fatalf("want %+v: %s", want, a.raw)
	}
	for _, id := range []string{"a", "b", "c"} {
		if v := p.verdict("s", id); !strings.Contains(v.Error, "disk was full; it was disturbed 3 times") {
			t.Errorf("%s: %+v", id, v)
		}
	}
	for _, id := range []string{"a", "b", "c", "innocent"} {
		p.wantAllRecorded("s", id)
	}
	if n := p.executions("innocent", "runner"); n > 3 {
		t.Errorf("the innocent runner was executed %d times", n)
	}
}

// wantAllRecorded requires that a trial lists each execution of its runner but the last.
func (p *project) wantAllRecorded(run, id string) {
	p.t.Helper()
	restarts := slices.DeleteFunc(p.verdict(run, id).Restarts, func(r artifacts.Restart) bool { return r.Step != "runner" })
	if n := p.executions(id, "runner"); len(restarts)+1 < n {
		p.t.Errorf("%s: the runner was executed %d times, with the restarts %+v", id, n, restarts)
	}
}

// useMemory is shell code that needs so many MiB for a moment, and fails quietly if it is killed.
func useMemory(mib int) string {
	return fmt.Sprintf("dd if=/dev/zero of=/dev/null bs=%dM count=1 || exit 1\n", mib)
}

func TestScorerKilledForANeighboursMemory(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	// Each of the neighbour's processes is smaller than the scorer, which the kernel therefore chooses.
	const hold = "for i in 1 2 3 4; do dd if=/dev/zero bs=30M count=1 | { head -c 1; mark held$i; sleep 60; } & done\n"
	p.scriptedSuite(60,
		scriptedCase{"neighbour", hold + "await killed", "true"},
		scriptedCase{"victim", "true", "for i in 1 2 3 4; do await held$i; done; trap 'mark killed' EXIT; " + useMemory(130)},
		scriptedCase{"greedy", "true", useMemory(400)})
	newCgroup(t, 240, 200).startInside(p.runScripted("2")).answer(0)

	p.wantTrial("neighbour", artifacts.Pass, 1, 1)
	if v := p.verdict("s", "victim"); v.Status != artifacts.Pass || p.executions("victim", "runner") != 1 {
		t.Errorf("the victim: %+v", v)
	}
	wantRestart(t, p.verdict("s", "victim"), "scorers", "lack of memory")
	// Code that needs too much also when it is alone has failed.
	if v := p.verdict("s", "greedy"); v.Status != artifacts.Fail || p.executions("greedy", "scorer") != 3 {
		t.Errorf("the greedy one: %+v", v)
	}
}

// holdProcesses is shell code that takes every process that it can get, and then keeps them for
// some seconds without needing another.
func holdProcesses(seconds int) string {
	return fmt.Sprintf("sleep %d & timer=$!; (while :; do sleep 60 & done); sleep 60 & mark held; wait $timer\n", seconds)
}

func TestOthersWaitOutAProcessLimit(t *testing.T) {
	t.Parallel()
	const user = 61010 // with no other processes
	for name, start := range map[string]func(*testing.T, *project, *exec.Cmd) *process{
		"cgroup": func(t *testing.T, _ *project, cmd *exec.Cmd) *process {
			return newCgroup(t, 512, 100).startInside(cmd)
		},
		"ulimit": func(t *testing.T, p *project, inner *exec.Cmd) *process {
			needRoot(t)
			needPrograms(t, "prlimit")
			orFatal(t, exec.Command("chmod", "-R", "a+rwX", p.dir+"/..").Run())
			cmd := exec.Command("prlimit", append([]string{"--nproc=100"}, inner.Args...)...)
			cmd.Dir, cmd.Env = inner.Dir, inner.Env
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
			return startProcess(t, cmd)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			const spinUntilHeld = `until [ -e "$PROJECT/held" ]; do :; done; `
			const forks = "true | true | true | true"
			cases := []scriptedCase{
				{"holder", "await scoring; await running; " + holdProcesses(2), "true"},
				{"scorer", "true", "mark scoring; " + spinUntilHeld + forks},
				{"runner", "mark running; " + spinUntilHeld + forks, "true"},
			}
			for i := range 5 {
				cases = append(cases, scriptedCase{fmt.Sprint("later", i), forks, forks})
			}
			p.scriptedSuite(60, cases...)
			a := start(t, p, p.runScripted("3")).answer(0)

			if want := (counts{Pass: len(cases)}); a.Data.Run.StatusCounts != want {
				t.Fatalf("want %+v: %s", want, a.raw)
			}
			p.wantTrial("holder", artifacts.Pass, 1, 1)
			wantRestart(t, p.wantTrial("scorer", artifacts.Pass, 1, 2), "scorers", "limit on processes")
			wantRestart(t, p.wantTrial("runner", artifacts.Pass, 2, 1), "runner", "limit on processes")
		})
	}
}

func TestFrozenWorkerTimesNothingOut(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const timeout = 2 * time.Second
	p.scriptedSuite(timeout.Seconds(), scriptedCase{"c", "true", "mark scoring; await thawed"})
	p.enqueueAs("s")
	group := newCgroup(t, 512, 200)
	worker := group.startInside(p.command("evalctl-worker", "--drain"))
	p.awaitMark("scoring")
	group.setFrozen(true)
	time.Sleep(timeout + time.Second) // The length of the freeze is what is tested.
	group.setFrozen(false)
	p.write("thawed", "")

	worker.wantCleanExit()
	p.wantTrial("c", artifacts.Pass, 1, 1)
}

func TestScratchRemovedDuringAScorer(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.scriptedSuite(60, scriptedCase{"c", "echo fixed > src", "mark scoring; await removed; grep -q fixed src"})
	p.enqueueAs("s")
	worker := p.worker("--drain")
	p.awaitMark("scoring")
	orFatal(t, os.RemoveAll(p.workDir))
	p.write("removed", "")

	worker.wantCleanExit()
	wantRestart(t, p.wantTrial("c", artifacts.Pass, 1, 2), "scorers", "removed")
	if lines := worker.logged("trial.restart"); len(lines) != 1 || lines[0].CaseID != "c" {
		t.Errorf("the worker logged %+v", lines)
	}
}

func TestScratchThatCannotBeRemovedIsNamed(t *testing.T) {
	t.Parallel()
	p, _ := smallDisk(t, "TMPDIR") // Unmounting that takes the runner's mount with it.
	p.scriptedSuite(60, scriptedCase{"c", "mkdir held; mount -t tmpfs -o size=4k tmpfs held", "true"})
	if a := startProcess(t, p.runScripted("1")).answer(0); !a.warns("W_SCRATCH_LEFT") {
		t.Errorf("no warning: %s", a.raw)
	}
	p.wantTrial("c", artifacts.Pass, 1, 1)
}

func TestTrialsThatFitOnTheDiskOnlyOneAtATime(t *testing.T) {
	t.Parallel()
	p, _ := smallDisk(t, "TMPDIR")
	// Of 4 MiB, each runner keeps 1.2, and each scorer needs 2 more for a moment.
	const runner = `head -c 1200000 /dev/zero > kept; mark $EVALCTL_CASE_ID; await a; await b`
	const scorer = `head -c 2000000 /dev/zero 2>&1 > big; wrote=$?; rm big; exit $wrote`
	p.scriptedSuite(60, scriptedCase{"a", runner, scorer}, scriptedCase{"b", runner, scorer})

	if a := startProcess(t, p.runScripted("2")).answer(0); a.Data.Run.StatusCounts != (counts{Pass: 2}) {
		t.Errorf("want two passes: %+v, %+v", p.verdict("s", "a"), p.verdict("s", "b"))
	}
}

func TestScorerThatFillsTheDiskBesideItsWorkspace(t *testing.T) {
	t.Parallel()
	p, _ := smallDisk(t, "TMPDIR")
	p.scriptedSuite(60, scriptedCase{"c", "true", "cat /dev/zero > ../junk"})
	p.enqueueAs("s")
	p.drain()

	p.wantTrial("c", artifacts.Error, 1, 3)
}

func TestDiskThatIsFullOnlyForInstants(t *testing.T) {
	t.Parallel()
	disk := mountForTest(t, "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs")
	p := newProject(t).with("TMPDIR=" + disk)
	p.scriptedSuite(60,
		scriptedCase{"filler", "await working; for i in 1 2 3 4 5; do cat /dev/zero > big; rm big; done; mark filled", "true"},
		// It stands for a runner whose write fell in one of those instants.
		scriptedCase{"victim", `test -e "$PROJECT/filled" && touch out; mark working; await filled`, "test -e out"})
	startProcess(t, p.runScripted("2")).answer(0)

	wantRestart(t, p.verdict("s", "victim"), "runner", "the disk was")
	if v := p.verdict("s", "victim"); v.Status != artifacts.Pass {
		t.Errorf("got %+v", v)
	}
}
