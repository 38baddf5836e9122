package main_test

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestScheduleByQueuePriorityAndAge(t *testing.T) {
	t.Parallel()
	p := newCoreProject(t)
	p.suite("s", "echo ok", 1)
	for _, job := range []string{
		"low --priority -1", "older", "newer", "high --priority 5", "ci --queue ci --priority 1", "elsewhere --queue gpu --priority 9",
		"tomorrow --after 24h --priority 9", "someday --at 2150-01-01T00:00:00Z", "overdue --at 2001-01-01",
	} {
		p.evalctl(0, strings.Fields("enqueue s --run-id "+job)...)
	}
	w := p.drain("--slots", "1", "--queue", "default", "--queue", "ci")
	if got, want := runOrder(w.logged("trial.start")), "high ci older newer overdue low"; got != want {
		t.Errorf("the order is %q, want %q", got, want)
	}
	if left := p.spoolFiles("ready/*/*"); len(left) != 3 {
		t.Errorf("still waiting: %q", left)
	}
	p.wantRefusal(1, "E_USAGE", "enqueue", "s", "--after", "1h", "--at", "23:00")
	p.wantRefusal(1, "E_USAGE", "enqueue", "s", "--queue", "../x")
}

func TestScheduleStartsADelayedJobWhenDue(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	w := p.worker()
	due := queueData[struct {
		NotBefore time.Time `json:"not_before"`
	}](t, p.enqueueAs("s", "--after", "1s")).NotBefore
	started, err := time.Parse(time.RFC3339, w.awaitEvent("trial.start", 1)[0].Time)
	if err != nil || started.Before(due.Truncate(time.Millisecond)) {
		t.Errorf("due at %v, and started at %v (%v)", due, started, err)
	}
}

func TestScheduleGivesTheNextSlotToAHigherPriority(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	night := p.heldSuite("night", 3, "echo ok")
	p.suite("urgent", "echo ok", 2)
	p.enqueueAs("night")
	w := p.worker("--slots", "1", "--metrics-file", "metrics.prom")
	night.awaitStarts(1)
	p.enqueueAs("urgent", "--priority", "1")
	p.awaitMetrics("evalctl_queue_depth 1", "evalctl_slots_busy 1", "evalctl_slots 1")
	night.release("all")
	if got, want := runOrder(w.awaitEvent("trial.finish", 5)), "night urgent urgent night night"; got != want {
		t.Errorf("the order is %q, want %q", got, want)
	}
	w.stopWorker()
	p.awaitMetrics("evalctl_queue_depth 0", "evalctl_slots_busy 0", `evalctl_trials_total{status="pass"} 5`, "# TYPE evalctl_trials_total counter")
}

func (p *project) awaitMetrics(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		eventually(p.t, "the metrics have "+line, func() bool { return strings.Contains(p.read("metrics.prom"), "\n"+line+"\n") })
	}
}

func TestScheduleGivesWhatAJobMayNotUseToTheNext(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	capped, next := p.heldSuite("capped", 4, "echo ok"), p.heldSuite("next", 4, "echo ok")
	p.enqueueAs("capped", "--jobs", "1", "--priority", "1")
	p.enqueueAs("next")
	p.worker("--slots", "3")
	capped.awaitStarts(1)
	next.awaitStarts(2)
	capped.wantStarts("c1")
	next.wantStarts("c1 c2")
}

func TestScheduleMovesAStarvedJobToAnIdleWorker(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	night, urgent := p.heldSuite("night", 2, "echo ok"), p.heldSuite("urgent", 1, "echo ok")
	p.enqueueAs("night")
	p.worker("--slots", "1", "--metrics-file", "metrics.prom")
	night.awaitStarts(1)
	p.enqueueAs("urgent", "--priority", "1")
	p.awaitMetrics("evalctl_queue_depth 1")
	night.release("all")
	urgent.awaitStarts(1)
	p.worker()
	p.wantCounts(counts{Pass: 2}, "wait", "night")
	night.wantStarts("c1 c2")
}

func TestScheduleSharesASpoolAmongWorkers(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 1, "echo ok")
	const jobs = 9
	var workers []*process
	for range 3 {
		workers = append(workers, p.worker("--slots", "1"))
	}
	for i := range jobs {
		p.evalctl(0, "enqueue", "s", "--run-id", "r"+strconv.Itoa(i))
	}
	for _, w := range workers {
		w.awaitEvent("trial.start", 1)
	}
	s.release("all")
	eventually(t, "every job is done", func() bool { return len(p.spoolFiles("done/*")) == jobs })
	if n := len(s.starts()); n != jobs {
		t.Errorf("%d jobs started %d runners", jobs, n)
	}
}
