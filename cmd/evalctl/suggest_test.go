package main_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// runSuggestion runs the first command that an answer suggests.
func (p *project) runSuggestion(exit int, a answer) answer {
	p.t.Helper()
	if len(a.Commands) == 0 {
		p.t.Fatalf("nothing is suggested: %s", a.raw)
	}
	return p.evalctl(exit, strings.Fields(strings.ReplaceAll(a.Commands[0].Command, "'", ""))[1:]...)
}

func (a answer) suggests(prefix string) bool {
	return slices.ContainsFunc(a.Commands, func(c struct{ Command string }) bool { return strings.HasPrefix(c.Command+"\n", prefix) })
}

func (a answer) want(t *testing.T, what string, holds bool) {
	t.Helper()
	if !holds {
		t.Errorf("want %s: %s", what, a.raw)
	}
}

func (p *project) text(args ...string) string {
	p.t.Helper()
	proc := p.start("evalctl", args...)
	proc.wantCleanExit()
	return proc.stdout.String()
}

func TestSuggestionRaisesTheLimitThatStoppedARun(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("costly", `echo '{"cost": 5}' > "$EVALCTL_METRICS_FILE"; echo ok`, 3)
	stopped := p.wantRefusal(3, "E_RUN_STOPPED", "run", "costly", "--jobs", "1", "--budget", "cost=1")
	stopped = p.runSuggestion(3, stopped)
	if stopped.Data.Progress.Done != 2 {
		t.Errorf("the run did not advance: %s", stopped.raw)
	}
	p.runSuggestion(0, stopped)

	p.suite("broken", "kill -9 $$", 2)
	p.enqueueAs("broken", "--max-errors", "1", "--jobs", "1")
	p.drain()
	dead := p.evalctl(0, "status", "broken")
	dead.want(t, "twice the limit", dead.suggests("evalctl jobs retry broken --max-errors 2 "))
	p.runSuggestion(0, dead)
	p.drain()
	p.wantState("broken", "completed", 2)
}

func TestSuggestionsLeaveOutWhatCannotWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.enqueueAs("s")
	a := p.wantRefusal(4, "E_WAIT_TIMEOUT", "wait", "s", "--wait-timeout", "0.01")
	a.want(t, "a worker, and not the same wait", a.suggests("evalctl-worker --drain") && !a.suggests("evalctl wait"))
	a = p.wantRefusal(4, "E_WAIT_TIMEOUT", "wait", "s", "--timeout", "0.01", "--cancel-on-exit")
	a.want(t, "the cancel told, and no more waiting", a.Errors[1].Code == "E_JOB_CANCELED" && !strings.Contains(a.raw, "wait again"))
	p.runSuggestion(0, a)

	p.write("evals/runs/s/suite-snapshot/extra", "x")
	p.drain()
	for _, a := range []answer{p.wantRefusal(2, "E_SUITE_CHANGED", "wait", "s"), p.evalctl(0, "status", "s")} {
		a.want(t, "no suggestion", len(a.Commands) == 0)
	}
}

func TestSuggestionsForQueueAndStartTime(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	a := p.enqueueAs("s", "--after", "1h")
	a.want(t, "a worker that stays", a.suggests("evalctl-worker\n"))
	if text := p.text("enqueue", "s", "--after", "1h", "--queue", "gpu"); !strings.Contains(text, "starts no sooner than") {
		t.Errorf("no start time in %q", text)
	}
	a = p.evalctl(0, "jobs", "list")
	a.want(t, "a warning for each queue", len(a.Warnings) == 2 && len(a.Commands) == 2)
	for flags, warns := range map[string]bool{
		"--after 1h --queue default --priority 0": false, "--after 2h": true, "--queue gpu": true, "--priority 1": true, "--at 2100-01-01": true,
	} {
		if a := p.enqueueAs("s", strings.Fields(flags)...); a.warns("W_NO_EFFECT") != warns {
			t.Errorf("%s: %s", flags, a.raw)
		}
	}
	a = p.evalctl(0, "enqueue", "s", "--at", "2001-01-01")
	a.want(t, "a warning of the past", a.warns("W_NO_EFFECT"))
	for _, again := range []bool{false, true} {
		a = p.evalctl(0, "jobs", "cancel", "s")
		a.want(t, "a warning only the second time, and no existing", a.warns("W_NO_EFFECT") == again && !strings.Contains(a.raw, `"existing"`))
	}
}

func TestSuggestionsForALocalRun(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.evalctl(0, "run", "s", "--run-id", "r")
	for line, says := range map[string]bool{"run s --run-id r": true, "run --resume r": false, "replay --failed r --run-id new": false} {
		if text := p.text(strings.Fields(line)...); strings.Contains(text, "there already") != says {
			t.Errorf("%s: %s", line, text)
		}
	}
	named := p.with("EVALCTL_FLEET=nats://never-dialed.invalid")
	a := named.evalctl(0, "report", "latest")
	a.want(t, "a warning that latest is local", a.warns("W_LATEST_IS_LOCAL"))
	a = named.wantRefusal(1, "E_RUN_NOT_FOUND", "report", "elsewhere")
	a.want(t, "a hint to fetch it", strings.Contains(a.Errors[0].Hint, "evalctl wait elsewhere"))
}

func TestDoctorRemedyRemovesOnlyTheJunkFile(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.enqueueAs("s")
	p.write("evals/spool/ready/default/it's junk", "x")
	p.drain()
	remedy := func() string {
		return queueData[struct{ Checks []struct{ Remedy string } }](t, p.evalctl(0, "doctor", "--component", "dead-jobs")).Checks[0].Remedy
	}
	_, command, _ := strings.Cut(remedy(), "then: ")
	sh := exec.Command("sh", "-c", command)
	sh.Dir = p.dir
	orFatal(t, sh.Run())
	if left := remedy(); left != "" {
		t.Errorf("after %s, doctor still says: %s", command, left)
	}
	p.wantState("s", "completed", 1)
}

func TestSuggestionsOnAFleet(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	p.suite("s", "echo no", 1)
	p.evalctl(0, "run", "s", "--run-id", "local")
	p.wantRefusal(5, "E_RUN_CONFLICT", "enqueue", "s", "--run-id", "local")

	servers := "nats://u:hunter2@" + s.address + ",nats://u:hunter2@" + s.address
	a := p.enqueueAs("s", "--fleet", servers)
	a.want(t, "both servers and no password", strings.Contains(a.raw, s.address+",nats://"+s.address) && !strings.Contains(a.raw, "hunter2"))
	s.box().drain()
	// The wait is over before it has looked, and the cancel finds the run complete.
	p.evalctl(6, "wait", "s", "--timeout", "0", "--cancel-on-exit", "--fail-on-fail")
	a = p.enqueueAs("s")
	a.want(t, "the assembled run taken for the same", a.Data.Existing && a.suggests("evalctl wait s"))
}
