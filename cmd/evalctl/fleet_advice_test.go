package main_test

import (
	"strings"
	"testing"
)

func TestFleetVariableDoesNotChangeAdviceOnLocalRun(t *testing.T) {
	t.Parallel()
	p := startServer(t).box()
	p.suite("s", "exit 1", 2)
	p.wantRefusal(3, "E_RUN_STOPPED", "run", "s", "--run-id", "r", "--jobs", "1", "--max-errors", "1")
	dir := p.path("evals/runs/r")
	for _, a := range []answer{
		p.wantRefusal(4, "E_RUN_IN_FLIGHT", "report", "r"),
		p.wantRefusal(4, "E_RUN_IN_FLIGHT", "report", "--run-dir", dir),
		p.evalctl(0, "status", "--run-dir", dir),
		p.wantRefusal(4, "E_RUN_INTERRUPTED", "wait", "--run-dir", dir),
	} {
		a.want(t, "run --resume", strings.Contains(a.raw, "evalctl run --resume"))
		a.want(t, "no wait", !strings.Contains(a.raw, "evalctl wait"))
		a.want(t, "no retry", !strings.Contains(a.raw, "jobs retry"))
	}
}

func TestFleetRunIsAdvisedOnItsFleetWithoutTheVariable(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	suite := p.heldSuite("r", 2, "echo ok")
	suite.release("c1")
	p.enqueueAs("r")
	s.box().worker("--slots", "1")
	suite.awaitStarts(2)
	p.evalctl(0, "jobs", "cancel", "r")
	p.wantRefusal(3, "E_JOB_CANCELED", "wait", "r") // which assembles the finished trial

	offline := p.with("EVALCTL_FLEET=")
	for _, a := range []answer{
		offline.wantRefusal(4, "E_RUN_IN_FLIGHT", "report", "r"),
		offline.wantRefusal(4, "E_RUN_IN_FLIGHT", "report", "--run-dir", p.path("evals/runs/r")),
	} {
		hint := a.Errors[0].Hint
		a.want(t, "a retry or a wait", strings.Contains(hint, "jobs retry") || strings.Contains(hint, "evalctl wait"))
		a.want(t, "--fleet", strings.Contains(hint, "--fleet"))
		a.want(t, "no --resume", !strings.Contains(a.raw, "--resume"))
	}
	a := offline.evalctl(0, "status", "r")
	a.want(t, "no --resume, which would be refused", !strings.Contains(a.raw, "--resume"))
}
