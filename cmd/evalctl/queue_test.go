package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestQueueSetsJunkAsideAndGoesOn(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, name := range []string{"truncated", "good"} {
		p.suite(name, "echo ok", 1)
		p.enqueueAs(name)
	}
	const ready = "evals/spool/ready/default/"
	orFatal(t, os.Truncate(p.readyJob("truncated"), 40))
	p.write(ready+"huge.json", strings.Repeat(" ", 2<<20))
	p.write(ready+"notes.txt", "buy milk")
	p.write("outside.json", "{}")
	orFatal(t, syscall.Mkfifo(p.path(ready, "fifo.json"), 0o600))
	orFatal(t, os.Symlink(p.path("outside.json"), p.path(ready, "link.json")))

	if dead := p.drain().logged("job.dead"); len(dead) != 5 || len(p.spoolFiles("dead/*.reason")) != 5 {
		t.Errorf("logged %+v, and dead/ holds %q", dead, p.spoolFiles("dead/*"))
	}
	p.wantCounts(counts{Pass: 1}, "wait", "good")
	p.wantRefusal(1, "E_SCHEMA_VIOLATION", "wait", "truncated")
	if got := p.listedRuns("jobs", "list", "--state", "dead"); len(strings.Fields(got)) != 5 {
		t.Errorf("listed as dead: %q", got)
	}
	p.evalctl(0, "jobs", "prune", "--unfinished", "--older-than", "0", "--yes")
	if left := p.spoolFiles("dead/*"); len(left) > 0 || p.read("outside.json") != "{}" {
		t.Errorf("prune left %q, or followed the link", left)
	}
}

func TestQueueLeavesANewerJob(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.enqueueAs("s")
	job := p.readyJob("s")
	orFatal(t, os.WriteFile(job, []byte(`{"format_version": 99}`), 0o600))
	p.evalctl(0, "enqueue", "s", "--run-id", "behind")
	w := p.drain()
	if runOrder(w.logged("job.skip")) != "s" || runOrder(w.logged("job.finish")) != "behind" || !pathExists(job) {
		t.Errorf("the worker's log:\n%s", &w.stderr)
	}
}

func TestQueueOfACopiedProjectExecutesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 1, "echo ok")
	s.release("all")
	p.enqueueAs("s")
	clone := newProject(t)
	orFatal(t, os.CopyFS(clone.path("evals"), os.DirFS(p.path("evals"))))
	clone.drain()
	clone.wantRefusal(2, "E_UNSANDBOXED_RUNNER_UNACK", "wait", "s")
	s.wantStarts("")
	clone.evalctl(0, "jobs", "retry", "s")
	clone.drain()
	clone.wantCounts(counts{Pass: 1}, "wait", "s")
}

func TestQueueSurvivesTheLossOfReady(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.worker()
	p.wantCounts(counts{Pass: 1}, "enqueue", "s", "--wait")
	p.enqueueAs("s", "--queue", "unserved")
	orFatal(t, os.RemoveAll(p.path("evals/spool/ready")))
	p.wantCounts(counts{Pass: 1}, "enqueue", "s", "--wait")
	p.wantRefusal(4, "E_RUN_INTERRUPTED", "wait", "s")
	p.evalctl(0, "jobs", "retry", "s")
	p.wantState("s", "queued", 0)
}

func TestQueueNeverRetriesAVerdict(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 2, "echo wrong")
	s.release("all")
	p.enqueueAs("s", "--retries", "3")
	p.drain()
	p.wantRefusal(5, "E_RUN_CONFLICT", "jobs", "retry", "s")
	p.enqueueAs("s", "--retries", "3")
	p.drain()
	p.wantCounts(counts{Fail: 2}, "wait", "s")
	p.evalctl(6, "wait", "s", "--fail-on-fail")
	p.evalctl(0, "jobs", "cancel", "s")
	p.wantState("s", "completed", 2)
	s.wantStarts("c1 c2")
}

func TestQueueMakesOneJobOfOneRunID(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 1, "echo ok")
	s.release("all")
	w := p.worker()
	var producers []*process
	for range 8 {
		producers = append(producers, p.start("evalctl", "--json", "enqueue", "s", "--run-id", "r", "--wait"))
	}
	made := 0
	for _, producer := range producers {
		if !producer.answer(0).Data.Existing {
			made++
		}
	}
	w.stopWorker()
	if jobs := p.spoolFiles("*/*.json"); made != 1 || len(jobs) != 1 || filepath.Base(filepath.Dir(jobs[0])) != "done" {
		t.Errorf("%d producers made the run, and its jobs are %q", made, jobs)
	}
	s.wantStarts("c1")
	p.wantNoLeftovers()
}

func TestQueueSpoolctlServesItselfOnlyWithNoWorker(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 2)
	p.enqueueAs("s")
	p.wantCounts(counts{Pass: 2}, "run", "s", "--queue", "spoolctl")
	p.wantState("s", "queued", 0)
	w := p.worker()
	w.awaitEvent("job.finish", 1)
	p.wantCounts(counts{Pass: 2}, "run", "s", "--queue", "spoolctl", "--run-id", "served")
	if got := runOrder(w.awaitEvent("job.finish", 2)); got != "s served" {
		t.Errorf("the worker finished %q", got)
	}
}

func TestQueueRequiresVariablesWhereTheRunExecutes(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", `echo "$ANSWER"`, 1)
	p.runnerKey("s", `"env_required": ["ANSWER"]`)
	p.wantRefusal(3, "E_ENV_MISSING", "run", "s", "--run-id", "here")
	p.wantRefusal(1, "E_RUN_NOT_FOUND", "status", "here")
	p.with("ANSWER=ok").enqueueAs("s")
	p.wantRefusal(3, "E_ENV_MISSING", "run", "--resume", "s")
	p.wantState("s", "queued", 0)
	p.drain()
	p.wantRefusal(3, "E_ENV_MISSING", "wait", "s")
	p.evalctl(0, "jobs", "retry", "s")
	p.with("ANSWER=ok").drain()
	p.wantCounts(counts{Pass: 1}, "wait", "s")
}
