package main_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	chaosWorkers, chaosProducers = 3, 3
	chaosCases                   = 6
	// chaosBacklog bounds the waiting jobs, so that the work left at the end stays small.
	chaosBacklog = 8
)

// chaosRunner is given its run's directory. It notes if its trial is there already, leaves a
// child behind, and passes, fails or errors according to its case.
const chaosRunner = `if [ -e "$1/cases/$EVALCTL_CASE_ID" ]; then echo "$1 $EVALCTL_CASE_ID" >> "$HOME/again"; fi
echo >> "$HOME/starts"
sleep 600 &
echo work > file
sleep 0.02
case $EVALCTL_CASE_ID in c2) echo wrong;; c5) exit 1;; *) echo ok;; esac
`

// chaos is a spool whose workers and producers are killed at random.
type chaos struct {
	*project
	rand      *rand.Rand
	workers   []*process
	producers [chaosProducers]*chaosProducer
	requests  int
	// acknowledged holds the runs whose producers were told that they are queued.
	acknowledged               []string
	workerKills, producerKills int
}

type chaosProducer struct {
	*process
	id string
}

// TestChaos is short unless EVALCTL_CHAOS_KILLS says otherwise. EVALCTL_CHAOS_SEED chooses the
// victims and the pauses; where a kill lands is up to the machine.
func TestChaos(t *testing.T) {
	t.Parallel()
	kills, seed := chaosSetting(t, "EVALCTL_CHAOS_KILLS", 30), chaosSetting(t, "EVALCTL_CHAOS_SEED", 1)
	c := newChaos(t, uint64(seed))
	want := c.wantCounts(counts{Pass: 4, Fail: 1, Error: 1}, c.request("run", "undisturbed")...).Data.ReportHash

	for range chaosWorkers {
		c.workers = append(c.workers, c.startWorker())
	}
	for c.workerKills+c.producerKills < kills {
		c.step()
	}
	for i := range c.producers {
		c.collect(i)
	}
	revived := 0
	for _, id := range c.acknowledged {
		revived += c.awaitCompletion(id, want)
	}
	c.stopAndDrain()

	if again := c.read("again"); again != "" {
		t.Errorf("published trials ran again:\n%s", again)
	}
	if !pollUntil(func() bool { return len(c.survivors()) == 0 }) {
		t.Errorf("processes are left: %q", c.survivors())
	}
	c.wantNoLeftovers()
	runs := strings.Fields(c.listedRuns("jobs", "list", "--limit", "1000000", "--state", "completed"))
	if dirs, _ := os.ReadDir(c.path("evals/runs")); len(dirs) != len(runs) || len(c.acknowledged) == 0 {
		t.Errorf("of %d runs, %d were acknowledged and %d are complete", len(dirs), len(c.acknowledged), len(runs))
	}
	if !t.Failed() {
		t.Logf("seed %d: %d kills (%d workers, %d producers); all %d acknowledged jobs completed with the undisturbed hash "+
			"(%d needed a retry after the crash budget); %d runners for %d trials, none after its trial was published; nothing left behind",
			seed, kills, c.workerKills, c.producerKills, len(c.acknowledged), revived, len(c.read("starts")), len(runs)*chaosCases)
	}
}

func chaosSetting(t *testing.T, name string, otherwise int) int {
	if os.Getenv(name) == "" {
		return otherwise
	}
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", name, err)
	}
	return n
}

func newChaos(t *testing.T, seed uint64) *chaos {
	p := newProject(t)
	// Binaries under a path of their own tell this test's processes from those of other tests.
	p.bin = t.TempDir()
	for _, name := range []string{"evalctl", "evalctl-worker"} {
		orFatal(t, os.Link(filepath.Join(plainBinDir(t), name), filepath.Join(p.bin, name)))
	}
	p.suite("s", "false", chaosCases)
	p.write("runner.sh", chaosRunner)
	return &chaos{project: p, rand: rand.New(rand.NewPCG(seed, 0))}
}

func (c *chaos) request(verb, id string) []string {
	return []string{verb, "s", "--run-id", id, "--runner-argv", fmt.Sprintf("sh %q %q", c.path("runner.sh"), c.path("evals/runs", id))}
}

func (c *chaos) startWorker() *process { return c.start("evalctl-worker", "--slots", "2") }

func (c *chaos) pause(most time.Duration) { time.Sleep(time.Duration(c.rand.Int64N(int64(most)))) }

// step kills a worker, or starts a producer and perhaps kills that.
func (c *chaos) step() {
	if c.rand.IntN(3) == 0 {
		c.pause(200 * time.Millisecond)
		i := c.rand.IntN(chaosWorkers)
		c.workers[i].kill()
		if c.workers[i].cmd.ProcessState.Exited() {
			c.t.Fatalf("a worker exited by itself:\n%s", &c.workers[i].stderr)
		}
		c.workers[i] = c.startWorker()
		c.workerKills++
		return
	}
	eventually(c.t, "the backlog shrinks", func() bool { return len(c.spoolFiles("ready/*/*")) < chaosBacklog })
	i := c.rand.IntN(chaosProducers)
	// As a CI job would, it may repeat a request that was cut off.
	id := c.collect(i)
	if c.rand.IntN(2) == 0 || id == "" {
		c.requests++
		id = "r" + strconv.Itoa(c.requests)
	}
	c.producers[i] = &chaosProducer{c.start("evalctl", c.request("enqueue", id)...), id}
	if c.rand.IntN(3) > 0 {
		c.pause(30 * time.Millisecond)
		c.producers[i].kill()
		if !c.producers[i].cmd.ProcessState.Exited() {
			c.producerKills++
		}
	}
}

// collect waits for a producer, and returns its run's id if it was killed.
func (c *chaos) collect(i int) string {
	p := c.producers[i]
	if p == nil {
		return ""
	}
	c.producers[i] = nil
	switch exit := p.wait(); {
	case exit < 0:
		return p.id
	case exit == 0:
		c.acknowledged = append(c.acknowledged, p.id)
	case !strings.Contains(p.stderr.String(), "E_JOB_DEAD"): // a repeated request may find it so
		c.t.Fatalf("a producer exited %d:\n%s", exit, &p.stderr)
	}
	return ""
}

// awaitCompletion returns 1 if the job had to be retried. Three kills in a row with no trial
// between them are, to a worker, just what a job that kills it looks like.
func (c *chaos) awaitCompletion(id, hash string) (retries int) {
	if c.start("evalctl", "wait", id).wait() != 0 {
		c.wantRefusal(3, "E_JOB_DEAD", "wait", id)
		c.evalctl(0, "jobs", "retry", id)
		retries++
	}
	if got := c.evalctl(0, "wait", id).Data.ReportHash; got != hash {
		c.t.Errorf("run %s has hash %s, want %s", id, got, hash)
	}
	return retries
}

// stopAndDrain stops the workers, and finishes the jobs whose producers died just after queueing them.
func (c *chaos) stopAndDrain() {
	for _, w := range c.workers {
		w.awaitEvent("worker.start", 1)
		w.stopWorker()
	}
	c.drain()
	for id := range strings.FieldsSeq(c.listedRuns("jobs", "list", "--state", "dead")) {
		c.wantRefusal(3, "E_JOB_DEAD", "wait", id)
		c.evalctl(0, "run", "--resume", id)
	}
}

// survivors lists the live processes that are this test's binaries or work in its scratch space.
func (c *chaos) survivors() []string {
	procs, _ := filepath.Glob("/proc/[0-9]*")
	return slices.DeleteFunc(procs, func(proc string) bool {
		program, _ := os.Readlink(proc + "/exe")
		dir, _ := os.Readlink(proc + "/cwd")
		return filepath.Dir(program) != c.bin && !strings.HasPrefix(dir, c.workDir+"/")
	})
}
