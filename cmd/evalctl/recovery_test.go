package main_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestRecoveryByAnotherWorker(t *testing.T) {
	t.Parallel()
	for _, heir := range []string{"live", "restarted"} {
		t.Run(heir, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			s := p.heldSuite("s", 3, "echo ok")
			s.release("c1")
			p.enqueueAs("s")
			doomed := p.worker("--slots", "1")
			s.awaitStarts(2)
			waiting := p.start("evalctl", "--json", "wait", "s")
			var w *process
			if heir == "live" {
				w = p.worker("--slots", "1")
				eventually(t, "both workers serve", func() bool { return len(p.spoolFiles("workers/*")) == 2 })
			}
			orphan := s.pid("c2")
			doomed.kill()
			eventually(t, "the dead worker's runner is gone", func() bool { return !runnerLives(orphan) })
			if w == nil {
				p.wantState("s", "interrupted", 1)
				w = p.worker("--slots", "1")
			}
			s.release("all")
			if a := waiting.answer(0); a.Data.Run.StatusCounts != (counts{Pass: 3}) {
				t.Errorf("wait: %s", a.raw)
			}
			w.stopWorker()
			if got := runOrder(w.logged("job.recover")); got != "s" {
				t.Errorf("recovered %q", got)
			}
			s.wantStarts("c1 c2 c2 c3")
			p.wantNoLeftovers()
		})
	}
}

func TestRecoveryCrashBudgetSparesNeighbours(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	innocent := p.heldSuite("innocent", 1, "echo ok")
	// It kills the worker that the test names, and only once.
	p.suite("killer", `until pid=$(cat "$PROJECT/victim") && [ -n "$pid" ]; do sleep 0.05; done
		rm "$PROJECT/victim"; kill -KILL $pid; sleep 600`, 1)
	p.enqueueAs("innocent")
	p.enqueueAs("killer")
	for crash := 1; crash <= 3; crash++ {
		w := p.worker("--slots", "2")
		innocent.awaitStarts(crash)
		if crash == 3 {
			innocent.release("all")
			w.awaitEvent("job.finish", 1)
		}
		w.awaitEvent("trial.start", 2)
		p.write("victim", strconv.Itoa(w.cmd.Process.Pid))
		w.wait()
		innocent.awaitRunnerGone("c1")
	}
	if dead := p.drain().logged("job.dead"); runOrder(dead) != "killer" {
		t.Errorf("set aside: %+v", dead)
	}
	p.wantCounts(counts{Pass: 1}, "wait", "innocent")
	if a := p.wantRefusal(3, "E_JOB_DEAD", "wait", "killer"); !strings.Contains(a.Errors[0].Message, "3 workers died") {
		t.Errorf("the reason: %s", a.raw)
	}
}

func TestRecoveryResetsCrashCountOnProgress(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 5, "echo ok")
	p.enqueueAs("s")
	for crash := 1; crash <= 4; crash++ {
		s.release("c" + strconv.Itoa(crash))
		w := p.worker("--slots", "1")
		s.awaitStarts(2 * crash)
		w.kill()
	}
	s.release("all")
	p.drain()
	p.wantCounts(counts{Pass: 5}, "wait", "s")
}

func TestRecoveryFromARunnerThatKillsItsSupervisor(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	// The first case does it every time, and the second once.
	s := p.heldSuite("s", 3, `if [ $id = c1 ] || { [ $id = c2 ] && mkdir "$at.once"; }; then kill -KILL $PPID; exec sleep 600; fi; echo ok`)
	s.release("all")
	p.enqueueAs("s")
	p.drain("--slots", "2")
	p.wantCounts(counts{Pass: 2, Error: 1}, "wait", "s")
	s.wantStarts("c1 c1 c1 c2 c2 c3")
	p.wantNoLeftovers()
}

// unqueue leaves a run as its producer would, had it died just before dropping the job.
func (p *project) unqueue(id string) {
	p.t.Helper()
	job := p.readyJob(id)
	orFatal(p.t, os.Rename(job, p.path("evals/spool/tmp", filepath.Base(job))))
}

func TestRecoveryOfHalfMadeRuns(t *testing.T) {
	t.Parallel()
	p := newCoreProject(t)
	for _, name := range []string{"abandoned", "repeated"} {
		p.suite(name, "echo ok", 1)
		p.enqueueAs(name)
		p.unqueue(name)
	}
	p.write("evals/runs/.tmp-DRAFT/run.json", "{")
	p.write("evals/spool/tmp/.tmp-JOB", "{")
	orFatal(t, os.MkdirAll(filepath.Join(p.workDir, "evalctl-trial-OLD/workspace"), 0o700))
	if a := p.enqueueAs("repeated"); !a.Data.Existing || a.Data.State != "queued" {
		t.Errorf("a repeated request must finish the first: %s", a.raw)
	}
	if got := runOrder(p.drain().logged("job.claim")); got != "repeated" {
		t.Errorf("claimed %q", got)
	}
	p.wantRefusal(1, "E_RUN_NOT_FOUND", "status", "abandoned")
	p.wantNoLeftovers()
}

func TestRecoveryOfAJobWhoseRunIsComplete(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 1, "echo ok")
	s.release("all")
	p.enqueueAs("s")
	p.drain()
	job := p.spoolFiles("done/*")[0]
	orFatal(t, os.Rename(job, p.path("evals/spool/active", filepath.Base(job))))
	p.drain()
	s.wantStarts("c1")
	if !pathExists(job) {
		t.Errorf("the job is at %q", p.spoolFiles("*/*"))
	}
}
