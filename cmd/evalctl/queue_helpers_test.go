package main_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// heldSuite is a suite whose runner notes each start, and then waits to be released.
type heldSuite struct {
	p    *project
	name string
}

// heldSuite writes a suite of cases c1 to cN. Once released, its runner goes on with then.
func (p *project) heldSuite(name string, cases int, then string) heldSuite {
	p.t.Helper()
	p.suite(name, `at=$PROJECT/`+name+`; id=$EVALCTL_CASE_ID
		echo $$ > "$at.$id.pid"; echo $id >> "$at.starts"
		until [ -e "$at.$id.go" ] || [ -e "$at.all.go" ]; do sleep 0.05; done
		`+then, cases)
	return heldSuite{p, name}
}

// release lets the runners of the cases go on, now or when they start. "all" is every case.
func (s heldSuite) release(ids ...string) {
	for _, id := range ids {
		s.p.write(s.name+"."+id+".go", "")
	}
}

func (s heldSuite) starts() []string { return strings.Fields(s.p.read(s.name + ".starts")) }

func (s heldSuite) awaitStarts(n int) {
	s.p.t.Helper()
	eventually(s.p.t, s.name+" has started "+strconv.Itoa(n)+" runners", func() bool { return len(s.starts()) >= n })
}

// wantStarts requires these starts, in any order, and no others.
func (s heldSuite) wantStarts(want string) {
	s.p.t.Helper()
	if got := strings.Join(slices.Sorted(slices.Values(s.starts())), " "); got != want {
		s.p.t.Errorf("the runners of %s that started are %q, want %q", s.name, got, want)
	}
}

// pid is the process of the case's latest runner.
func (s heldSuite) pid(id string) int {
	s.p.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(s.p.read(s.name + "." + id + ".pid")))
	if err != nil {
		s.p.t.Fatal(err)
	}
	return pid
}

func (s heldSuite) awaitRunnerGone(id string) {
	s.p.t.Helper()
	pid := s.pid(id)
	eventually(s.p.t, "the runner of "+id+" is gone", func() bool { return !runnerLives(pid) })
}

func runnerLives(pid int) bool { return syscall.Kill(pid, 0) == nil }

// enqueueAs queues a suite as a run of the same name.
func (p *project) enqueueAs(suite string, args ...string) answer {
	p.t.Helper()
	return p.evalctl(0, append([]string{"enqueue", suite, "--run-id", suite}, args...)...)
}

func (p *project) wantState(id, state string, done int) {
	p.t.Helper()
	if a := p.evalctl(0, "status", id); a.Data.State != state || a.Data.Progress.Done != done {
		p.t.Fatalf("want %s to be %s with %d done: %s", id, state, done, a.raw)
	}
}

// wantCounts runs a verb that ends with a run's results.
func (p *project) wantCounts(want counts, args ...string) answer {
	p.t.Helper()
	a := p.evalctl(0, args...)
	if a.Data.Run.StatusCounts != want {
		p.t.Fatalf("%v: want %+v: %s", args, want, a.raw)
	}
	return a
}

func (p *project) wantRefusal(exit int, code string, args ...string) answer {
	p.t.Helper()
	return p.start("evalctl", append([]string{"--json"}, args...)...).wantRefusal(exit, code)
}

func (p *process) wantRefusal(exit int, code string) answer {
	p.t.Helper()
	a := p.answer(exit)
	if a.code() != code {
		p.t.Fatalf("%v: want %s: %s", p.cmd.Args[1:], code, a.raw)
	}
	return a
}

// stopWorker asks a worker to stop, and requires that it does so cleanly.
func (p *process) stopWorker() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.wantCleanExit()
}

func (p *process) wantCleanExit() {
	p.t.Helper()
	if exit := p.wait(); exit != 0 {
		p.t.Fatalf("%v exited %d:\n%s", p.cmd.Args, exit, &p.stderr)
	}
}

// spoolFiles returns the paths in the spool that match a pattern.
func (p *project) spoolFiles(pattern string) []string {
	paths, _ := filepath.Glob(p.path("evals/spool", pattern))
	return paths
}

func (p *project) readyJob(id string) string {
	p.t.Helper()
	paths := p.spoolFiles("ready/*/" + id + "+*")
	if len(paths) != 1 {
		p.t.Fatalf("the waiting jobs of %s are %q", id, paths)
	}
	return paths[0]
}

// wantNoLeftovers requires that no scratch space, draft or unfinished job is left.
func (p *project) wantNoLeftovers() {
	p.t.Helper()
	for _, pattern := range []string{
		filepath.Join(p.workDir, "*"), p.path("evals/runs/.*"), p.path("evals/runs/*/.*"), p.path("evals/runs/*/cases/.*"),
		p.path("evals/spool/tmp/*"), p.path("evals/spool/active/*"), p.path("evals/spool/workers/*"),
	} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			p.t.Errorf("left behind: %q", left)
		}
	}
}

// runnerKey adds a key, given as JSON text, to the runner of a suite.
func (p *project) runnerKey(suite, keyAndValue string) {
	p.t.Helper()
	name := "evals/suites/" + suite + "/suite.json"
	p.write(name, strings.Replace(p.read(name), `"shell": true`, `"shell": true, `+keyAndValue, 1))
}

// queueData decodes the data of an answer.
func queueData[T any](t testing.TB, a answer) T {
	t.Helper()
	var envelope struct{ Data T }
	orFatal(t, json.Unmarshal([]byte(a.raw), &envelope))
	return envelope.Data
}

func orFatal(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// runOrder lists the runs that the lines name.
func runOrder(lines []logLine) string {
	ids := make([]string, len(lines))
	for i, line := range lines {
		ids[i] = line.RunID
	}
	return strings.Join(ids, " ")
}
