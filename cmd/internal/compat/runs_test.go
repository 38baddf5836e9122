//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// These are the runners that start when the suite runs once, and when its third trial is cut off and redone.
const (
	startsOnce    = "1-edit 2-fail 3-hold 4-error"
	startsResumed = "1-edit 2-fail 3-hold 3-hold 4-error"
)

func TestReleasedFinishedRunOpens(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.evalctl(released, "run", "small", "--run-id", "r")
	p.wantState(current, "completed", 4)
	p.wantReleasedHash(current, "report", "r")
	p.wantReleasedHash(current, "rescore", "r", "--suite", "small")
	p.evalctl(current, "show", "r", "1-edit", "--checkout", "rebuilt")
	note, err := os.ReadFile(filepath.Join(p.dir, "rebuilt", "note.txt"))
	check(t, err)
	if string(note) != "note\nedited\n" {
		t.Errorf("the rebuilt note is %q", note)
	}
	p.wantStarts(startsOnce)
}

func TestReleasedInterruptedRunResumes(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.interruptThirdTrial(4, "evalctl", "run", "small", "--run-id", "r", "--jobs", "1")
	p.wantState(current, "interrupted", 2)
	p.wantReleasedHash(current, "run", "--resume", "r")
	p.wantStarts(startsResumed)
}

func TestReleasedQueuedJobIsServed(t *testing.T) {
	t.Parallel()
	onEachBackend(t, func(p *project) {
		p.evalctl(released, "enqueue", "small", "--run-id", "r")
		p.wantState(current, "queued", 0)
		p.drain(current)
		p.wantState(current, "completed", 4)
		p.wantReleasedHash(current, "wait", "r")
		p.wantStarts(startsOnce)
	})
}

func TestJobStartedByReleasedWorkerIsFinished(t *testing.T) {
	t.Parallel()
	onEachBackend(t, func(p *project) {
		p.evalctl(released, "enqueue", "small", "--run-id", "r")
		p.interruptThirdTrial(0, "evalctl-worker", "--slots", "1", "--grace", "0")
		p.drain(current)
		p.wantState(current, "completed", 4)
		p.wantReleasedHash(current, "wait", "r")
		p.wantStarts(startsResumed)
	})
}

// A job that uses nothing new carries the release's format_version, so workers can be upgraded last.
func TestReleasedWorkerServesPlainJob(t *testing.T) {
	t.Parallel()
	onEachBackend(t, func(p *project) {
		p.evalctl(current, "enqueue", "small", "--run-id", "r")
		p.drain(released)
		p.wantState(current, "completed", 4)
		p.wantReleasedHash(current, "wait", "r")
		p.wantStarts(startsOnce)
	})
}

func TestReleasedEvalctlWaitsForPlainJob(t *testing.T) {
	t.Parallel()
	onEachBackend(t, func(p *project) {
		p.evalctl(current, "enqueue", "small", "--run-id", "r")
		p.drain(current)
		p.wantState(released, "completed", 4)
		p.wantReleasedHash(released, "wait", "r")
	})
}

func TestReleasedEvalctlReportsPlainRun(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.wantReleasedHash(current, "run", "small", "--run-id", "r")
	p.wantReleasedHash(released, "report", "r")
}

func onEachBackend(t *testing.T, test func(*project)) {
	t.Run("spool", func(t *testing.T) { test(newProject(t)) })
	t.Run("fleet", func(t *testing.T) { test(newFleetProject(t)) })
}

// interruptThirdTrial starts a released program, sends it SIGINT while case 3-hold runs, and requires
// an exit status. The program must run one trial at a time.
func (p *project) interruptThirdTrial(exit int, program string, args ...string) {
	p.t.Helper()
	hold := filepath.Join(p.dir, "hold")
	check(p.t, os.WriteFile(hold, nil, 0o644))
	proc := p.start(released, program, args...)
	deadline := time.Now().Add(testTimeout)
	for !strings.Contains(p.starts(), "3-hold") && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	check(p.t, proc.cmd.Process.Signal(syscall.SIGINT))
	proc.wait(exit)
	p.wantStarts("1-edit 2-fail 3-hold")
	check(p.t, os.Remove(hold))
}

func (p *project) wantStarts(want string) {
	p.t.Helper()
	if got := p.starts(); got != want {
		p.t.Fatalf("the runners that started are %q, want %q", got, want)
	}
}

// wantState checks the run named r.
func (p *project) wantState(v version, state string, done int) {
	p.t.Helper()
	type status struct {
		State    string
		Progress struct{ Done int }
	}
	data := p.evalctl(v, "status", "r")
	if got := decode[status](p.t, data); got.State != state || got.Progress.Done != done {
		p.t.Fatalf("the %s status: want %s with %d done: %s", v.name, state, done, data)
	}
}

// wantReleasedHash runs a verb, and requires the report_hash that the release alone gives the suite.
func (p *project) wantReleasedHash(v version, args ...string) {
	p.t.Helper()
	type result struct {
		ReportHash string `json:"report_hash"`
	}
	want := decode[result](p.t, newProject(p.t).evalctl(released, "run", "small")).ReportHash
	data := p.evalctl(v, args...)
	if got := decode[result](p.t, data).ReportHash; got == "" || got != want {
		p.t.Fatalf("the %s %v: want report_hash %s: %s", v.name, args, want, data)
	}
}
