package main_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"evalctl/artifacts"
)

// innocentWork needs a little of everything for a while, and gives up at the first refusal.
const innocentWork = `for i in 1 2 3; do
	head -c 300000 /dev/zero > data.$STEP || exit 1
	true | true | true || exit 1
	dd if=/dev/zero of=/dev/null bs=16M count=1 || exit 1
	sleep 0.03 || exit 1
done
`

// harmfulScripts use up the disk, the memory and the processes.
func harmfulScripts() []string {
	return []string{
		"cat /dev/zero > big; sleep 0.2; exit 1",
		"cat /dev/zero > big; sleep 0.2; rm big; sleep 0.3; exit 1",
		"for i in $(seq 24); do dd if=/dev/zero bs=12M count=1 | sleep 0.4 & done; wait; exit 1",
		useMemory(1024),
		"bomb() { while :; do bomb & sleep 0.01; done; }; sleep 0.5 & timer=$!; bomb & wait $timer; exit 1",
	}
}

// TestHarmfulNeighbours gives each innocent trial the verdict that it gets alone. It is short unless
// EVALCTL_NEIGHBOUR_CASES says otherwise; EVALCTL_CHAOS_SEED chooses the order of the cases.
func TestHarmfulNeighbours(t *testing.T) {
	t.Parallel()
	count, err := strconv.Atoi(cmp.Or(os.Getenv("EVALCTL_NEIGHBOUR_CASES"), "30"))
	orFatal(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("EVALCTL_CHAOS_SEED"), "1"), 10, 64)
	orFatal(t, err)
	cases := neighbourCases(count, rand.New(rand.NewPCG(seed, 0)))

	// Results and workspaces share the disk, as they do on most machines.
	disk := mountForTest(t, "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm,mode=700", 24+count), "tmpfs")
	p := newProject(t).with("TMPDIR=" + disk)
	p.scriptedSuite(60, cases...)
	p.evalctl(0, "enqueue", "s", "--run-id", "alone", "--case", "innocent*")
	p.worker("--drain", "--slots", "1").awaitDrained(count - count/6)
	orFatal(t, os.Remove(p.path("starts")))
	p = p.with("EVALCTL_STATE_DIR=" + disk + "/state")

	p.enqueueAs("s")
	worker := newCgroup(t, 240+count, 150).startInside(p.command("evalctl-worker", "--drain", "--slots", "4"))
	worker.awaitDrained(count)
	orFatal(t, os.Symlink(disk+"/state/runs/s", p.path("evals/runs/s")))

	var statuses [2]artifacts.Counts // of the innocent and of the harmful
	for _, c := range cases {
		p.wantAllRecorded("s", c.id)
		got := p.verdict("s", c.id)
		if c.id[0] == 'h' {
			statuses[1].Add(got.Status)
			continue
		}
		statuses[0].Add(got.Status)
		if want := p.verdict("alone", c.id).Status; got.Status != want {
			t.Errorf("%s is a %s alone, but got %+v", c.id, want, got)
		}
	}
	restarts := worker.logged("trial.restart")
	hurt := 0
	for _, line := range restarts {
		if line.CaseID[0] == 'i' {
			hurt++
		}
	}
	t.Logf("innocent %+v, harmful %+v; %d restarts, %d of innocent trials", statuses[0], statuses[1], len(restarts), hurt)
	if statuses[0].Pass == 0 || statuses[0].Fail == 0 || statuses[1].Pass > 0 || hurt == 0 {
		t.Error("want innocent passes and fails, some restarts of those, and no harmful pass")
	}
}

// awaitDrained gives a worker the usual time for each of its trials, and not for all together.
func (p *process) awaitDrained(trials int) {
	p.t.Helper()
	for finished := 1; finished <= trials; finished++ {
		p.awaitEvent("trial.finish", finished)
	}
	p.wantCleanExit()
}

// neighbourCases makes one case in six harmful, in its runner or in the code that its scorer executes.
// A quarter of the others have a wrong answer.
func neighbourCases(count int, order *rand.Rand) []scriptedCase {
	var cases []scriptedCase
	scripts := harmfulScripts()
	for i := range count / 6 {
		c := scriptedCase{id: fmt.Sprint("harmful", i), runner: scripts[i%len(scripts)], scorer: "true"}
		if i%2 == 1 {
			c.runner, c.scorer = c.scorer, c.runner
		}
		cases = append(cases, c)
	}
	for i := len(cases); i < count; i++ {
		answer := "right"
		if i%4 == 0 {
			answer = "wrong"
		}
		// Like a real agent, this runner exits 0 whatever became of its work.
		runner := "(" + innocentWork + "echo " + answer + " > answer); true"
		cases = append(cases, scriptedCase{fmt.Sprint("innocent", i), runner, innocentWork + "grep -q right answer"})
	}
	order.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	return cases
}
