package main_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestResumeAfterInterruptAndKill(t *testing.T) {
	t.Parallel()
	p := newCoreProject(t)
	s := p.heldSuite("s", 4, "echo ok")
	s.release("c1")
	first := p.start("evalctl", "--json", "run", "s", "--run-id", "r", "--jobs", "1", "--first", "3")
	s.awaitStarts(2)
	p.wantState("r", "running", 1)
	p.wantRefusal(4, "E_RUN_BUSY", "run", "--resume", "r")
	first.signal(syscall.SIGINT)
	if a := first.wantRefusal(4, "E_RUN_INTERRUPTED"); !strings.HasPrefix(a.Commands[0].Command, "evalctl run --resume r ") {
		t.Errorf("no command to resume with: %s", a.raw)
	}
	s.awaitRunnerGone("c2")
	s.wantStarts("c1 c2")
	p.wantState("r", "interrupted", 1)
	p.wantRefusal(4, "E_RUN_INTERRUPTED", "wait", "r")
	p.wantRefusal(5, "E_RUN_CONFLICT", "run", "--resume", "r", "--first", "4")

	s.release("c2")
	second := p.start("evalctl", "run", "--resume", "r")
	s.awaitStarts(4)
	second.kill()
	s.awaitRunnerGone("c3")
	if a := p.wantCounts(counts{Pass: 2}, "report", "r", "--partial"); !a.warns("W_PARTIAL_RUN") || a.Data.Run.OK {
		t.Errorf("a partial report must say so: %s", a.raw)
	}
	p.wantRefusal(1, "E_USAGE", "report", "r", "--partial", "--fail-on-fail")

	s.release("all")
	p.wantCounts(counts{Pass: 3}, "run", "--resume", "r")
	if a := p.evalctl(0, "run", "--resume", "r"); !a.warns("W_RESUME_NOTHING_PENDING") {
		t.Errorf("resuming a complete run: %s", a.raw)
	}
	s.wantStarts("c1 c2 c2 c3 c3")
	p.wantNoLeftovers()
}

func TestResumeRedoesOnlyATornTrial(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 3, "echo ok")
	s.release("c1", "c2")
	run := p.start("evalctl", "run", "s", "--run-id", "r", "--jobs", "1")
	s.awaitStarts(3)
	run.kill()
	p.write("evals/runs/r/cases/c1/output.txt", "")
	s.release("all")
	p.wantCounts(counts{Pass: 3}, "run", "--resume", "r")
	s.wantStarts("c1 c1 c2 c3 c3")
}

func TestResumeTakesOverAQueuedJob(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 2)
	p.enqueueAs("s")
	p.wantCounts(counts{Pass: 2}, "run", "--resume", "s")
	if len(p.spoolFiles("done/*")) != 1 || len(p.spoolFiles("ready/*/*")) != 0 {
		t.Errorf("the job is at %q", p.spoolFiles("*/*"))
	}
}

func TestResumeThroughSymlinkBlocksNoOtherJob(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 1, "echo ok")
	p.suite("behind", "echo ok", 1)
	p.enqueueAs("s")
	p.enqueueAs("behind")
	orFatal(t, os.Symlink("evals/runs/s", p.path("link")))
	resumed := p.start("evalctl", "run", "--resume", "--run-dir", "link")
	s.awaitStarts(1)
	p.worker()
	p.wantCounts(counts{Pass: 1}, "wait", "behind")
	s.release("all")
	resumed.wantCleanExit()
	eventually(t, "both jobs are done", func() bool { return len(p.spoolFiles("done/*")) == 2 })
	s.wantStarts("c1")
}

func TestResumeWithNewMaxErrors(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 5, "exit 1")
	s.release("all")
	p.wantRefusal(3, "E_RUN_STOPPED", "run", "s", "--run-id", "r", "--jobs", "1", "--max-errors", "2")
	p.wantRefusal(3, "E_RUN_STOPPED", "run", "--resume", "r")
	s.wantStarts("c1 c2")
	p.wantRefusal(3, "E_RUN_STOPPED", "run", "--resume", "r", "--max-errors", "3")
	p.wantState("r", "interrupted", 3)
	p.wantCounts(counts{Error: 5}, "run", "--resume", "r", "--max-errors", "0")
	s.wantStarts("c1 c2 c3 c4 c5")
}

func TestResumeKeepsAttemptsAndTheirCost(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	// Each attempt costs 1. The first errors, and the second waits to be killed.
	p.suite("s", `echo '{"cost_usd": 1}' > "$EVALCTL_METRICS_FILE"; echo $EVALCTL_CASE_ID >> "$PROJECT/s.starts"
		case $(( $(wc -l < "$PROJECT/s.starts") )) in 1) exit 1;; 2) sleep 600;; esac
		[ $EVALCTL_CASE_ID = c1 ] && echo ok || echo wrong`, 1)
	s := heldSuite{p, "s"}
	p.enqueueAs("s", "--retries", "1", "--budget", "cost_usd=1")
	p.drain()
	p.wantRefusal(3, "E_RUN_STOPPED", "wait", "s")
	s.wantStarts("c1")

	p.evalctl(0, "jobs", "retry", "s", "--budget", "cost_usd=5")
	w := p.worker()
	s.awaitStarts(2)
	w.kill()
	p.drain()
	report := p.wantCounts(counts{Pass: 1}, "report", "s")
	spent := queueData[struct {
		Stats struct{ Metrics map[string]float64 }
	}](t, report).Stats.Metrics["cost_usd"]
	if report.Data.Run.Retries != 1 || spent != 2 || !pathExists(p.path("evals/runs/s/attempts/c1#1/score.json")) {
		t.Errorf("want one recorded retry and a cost of 2: %s", report.raw)
	}
}

func TestResumeOfAJobStoppedByItsBudget(t *testing.T) {
	t.Parallel()
	p := newCoreProject(t)
	s := p.heldSuite("s", 5, `echo '{"cost_usd": 0.1}' > "$EVALCTL_METRICS_FILE"; echo ok`)
	s.release("all")
	p.enqueueAs("s", "--jobs", "1", "--budget", "cost_usd=0.2")
	p.drain()
	p.wantState("s", "dead", 2)
	p.evalctl(0, "jobs", "retry", "s", "--budget", "cost_usd=0.3")
	p.drain()
	p.wantState("s", "dead", 3)
	// A budget that the last trial uses up stops nothing.
	p.wantCounts(counts{Pass: 5}, "run", "--resume", "s", "--budget", "cost_usd=0.5")
	s.wantStarts("c1 c2 c3 c4 c5")
}

func TestResumeRetriesErrorsAndNeverAFail(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 2, `[ $id = c1 ] && exit 1; echo wrong`)
	s.release("all")
	if a := p.wantCounts(counts{Fail: 1, Error: 1}, "run", "s", "--run-id", "r", "--retries", "1"); a.Data.Run.Retries != 1 {
		t.Errorf("want one retry: %s", a.raw)
	}
	s.wantStarts("c1 c1 c2")
	if !slices.ContainsFunc(parseLog(p.read("evals/runs/r/events.jsonl")), func(l logLine) bool { return l.Event == "trial.retry" }) {
		t.Error("the retry is not in the run's log")
	}
}
