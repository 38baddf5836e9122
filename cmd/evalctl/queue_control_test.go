package main_test

import (
	"strings"
	"syscall"
	"testing"
)

func TestQueueCancelAndRetry(t *testing.T) {
	t.Parallel()
	p := newCoreProject(t)
	s := p.heldSuite("s", 3, "echo ok")
	p.enqueueAs("s")
	p.evalctl(0, "jobs", "cancel", "s")
	p.drain()
	p.wantRefusal(3, "E_JOB_CANCELED", "wait", "s")
	s.wantStarts("")

	p.evalctl(0, "jobs", "retry", "s")
	s.release("c1")
	p.worker("--slots", "1")
	s.awaitStarts(2)
	p.wantRefusal(4, "E_RUN_BUSY", "jobs", "retry", "s")
	waiting := p.start("evalctl", "--json", "wait", "s")
	if a := p.evalctl(0, "jobs", "cancel", "s"); a.Data.State != "canceled" || a.Data.Progress.Done != 1 || runnerLives(s.pid("c2")) {
		t.Errorf("cancel must return once the runner is gone: %s", a.raw)
	}
	waiting.wantRefusal(3, "E_JOB_CANCELED")

	s.release("all")
	p.evalctl(0, "jobs", "retry", "s")
	p.wantCounts(counts{Pass: 3}, "wait", "s")
	s.wantStarts("c1 c2 c2 c3")
}

func TestQueueCancelOfAForegroundRun(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 1, "echo ok")
	run := p.start("evalctl", "--json", "run", "s", "--run-id", "r")
	s.awaitStarts(1)
	p.evalctl(0, "jobs", "cancel", "r")
	run.wantRefusal(3, "E_JOB_CANCELED")
	p.wantState("r", "canceled", 0)
	p.wantRefusal(1, "E_USAGE", "jobs", "retry", "r")
	s.release("all")
	p.wantCounts(counts{Pass: 1}, "run", "--resume", "r")
}

func TestQueueAcknowledgesNoJobForAForegroundRun(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 1, "echo ok")
	run := p.start("evalctl", "--json", "run", "s", "--run-id", "r")
	s.awaitStarts(1)
	p.wantRefusal(4, "E_RUN_BUSY", "enqueue", "s", "--run-id", "r")
	s.release("all")
	run.answer(0)
	p.evalctl(0, "enqueue", "s", "--run-id", "r")
}

func TestQueueWaitGivesUp(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 1, "echo ok")
	p.enqueueAs("s")
	if a := p.wantRefusal(4, "E_WAIT_TIMEOUT", "wait", "s", "--timeout", "0.05"); !a.warns("W_NO_WORKER") || a.Data.State != "queued" {
		t.Errorf("wait: %s", a.raw)
	}
	p.wantRefusal(4, "E_WAIT_TIMEOUT", "wait", "s", "--timeout", "0.05", "--cancel-on-exit")
	p.wantState("s", "canceled", 0)

	p.worker("--slots", "2")
	careful := p.start("evalctl", "--json", "enqueue", "s", "--run-id", "careful", "--wait", "--cancel-on-exit")
	careless := p.start("evalctl", "--json", "enqueue", "s", "--run-id", "careless", "--wait")
	s.awaitStarts(2)
	careful.signal(syscall.SIGTERM)
	careless.signal(syscall.SIGTERM)
	careful.wantRefusal(3, "E_JOB_CANCELED")
	careless.wantRefusal(4, "E_RUN_IN_FLIGHT")
	p.wantState("careful", "canceled", 0)
	p.wantState("careless", "running", 0)
	if p.evalctl(0, "enqueue", "s").warns("W_NO_WORKER") || !p.evalctl(0, "enqueue", "s", "--queue", "gpu").warns("W_NO_WORKER") {
		t.Error("W_NO_WORKER must go by the job's queue")
	}
}

// listedRuns returns the ids of the runs that a verb lists.
func (p *project) listedRuns(args ...string) string {
	p.t.Helper()
	return runOrder(queueData[struct{ Runs []logLine }](p.t, p.evalctl(0, args...)).Runs)
}

func TestQueuePruneSparesLiveWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	running := p.heldSuite("running", 1, "echo ok")
	p.suite("s", "echo ok", 1)
	p.worker()
	p.evalctl(0, "enqueue", "s", "--run-id", "completed", "--wait")
	p.evalctl(0, "enqueue", "s", "--run-id", "canceled", "--after", "1h")
	p.evalctl(0, "jobs", "cancel", "canceled")
	p.evalctl(0, "enqueue", "s", "--run-id", "queued", "--after", "1h")
	p.enqueueAs("running")
	running.awaitStarts(1)
	eventually(t, "the first job is done", func() bool { return len(p.spoolFiles("done/*")) == 1 })

	p.wantRefusal(1, "E_USAGE", "jobs", "prune", "--yes")
	for _, step := range [][2]string{
		{"prune --older-than 1h --unfinished --yes", ""},
		{"prune --older-than 0", "completed"},
		{"prune --older-than 0 --yes", "completed"},
		{"prune --older-than 0 --unfinished --yes", "canceled"},
		{"list", "running queued"},
	} {
		if got := p.listedRuns(strings.Fields("jobs " + step[0])...); got != step[1] {
			t.Errorf("jobs %s gave %q, want %q", step[0], got, step[1])
		}
	}
	if left := append(p.spoolFiles("done/*"), p.spoolFiles("canceled/*")...); len(left) > 0 {
		t.Errorf("jobs outlived their runs: %q", left)
	}
}
