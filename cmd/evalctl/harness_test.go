package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	ackVariable = "EVALCTL_ACKNOWLEDGE_UNSANDBOXED_RUNNER"
	// testTimeout bounds every wait. It is no claim about speed.
	testTimeout = 90 * time.Second
)

// project is a user's directory, and the environment in which that user runs the binaries.
type project struct {
	t   testing.TB
	dir string
	bin string
	// workDir is the commands' TMPDIR, and so holds their scratch space.
	workDir string
	env     []string
}

// newProject returns an empty project whose user has acknowledged running unsandboxed.
// With -short it skips the test.
func newProject(t testing.TB) *project {
	t.Helper()
	if testing.Short() {
		t.Skip("-short runs only a core of the end-to-end tests")
	}
	return newCoreProject(t)
}

// newCoreProject is newProject for the few quick tests that also run with -short.
func newCoreProject(t testing.TB) *project {
	t.Helper()
	p := &project{t: t, dir: t.TempDir(), bin: binDir(t), workDir: t.TempDir()}
	p.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "TMPDIR=" + p.workDir, ackVariable + "=1",
		"GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
	return p
}

// with returns the same project with more variables.
func (p *project) with(env ...string) *project {
	q := *p
	q.env = slices.Concat(p.env, env)
	return &q
}

func (p *project) path(names ...string) string {
	return filepath.Join(append([]string{p.dir}, names...)...)
}

func (p *project) write(name, text string) {
	p.t.Helper()
	if err := os.MkdirAll(filepath.Dir(p.path(name)), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(p.path(name), []byte(text), 0o644); err != nil {
		p.t.Fatal(err)
	}
}

// read returns a file's text, or "" if there is none yet.
func (p *project) read(name string) string {
	data, _ := os.ReadFile(p.path(name))
	return string(data)
}

// suite writes a suite of cases c1 to cN, each of which passes if the shell script prints "ok".
// The script finds the project's directory in $PROJECT.
func (p *project) suite(name, script string, cases int) {
	p.t.Helper()
	quote := func(text string) []byte {
		data, _ := json.Marshal(text)
		return data
	}
	p.write("evals/suites/"+name+"/suite.json",
		fmt.Sprintf(`{"runner": {"command": %s, "shell": true, "env": {"PROJECT": %s}}}`, quote(script), quote(p.dir)))
	var lines strings.Builder
	for i := 1; i <= cases; i++ {
		fmt.Fprintf(&lines, `{"id": "c%d", "task": "say ok", "expect": {"text_contains": "ok"}}`+"\n", i)
	}
	p.write("evals/suites/"+name+"/cases.jsonl", lines.String())
}

// process is one of the binaries, running. The test's end kills it.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr syncBuffer
	exited         chan struct{}
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

func (p *project) start(program string, args ...string) *process {
	p.t.Helper()
	return startProcess(p.t, p.command(program, args...))
}

func startProcess(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	proc := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &proc.stdout, &proc.stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the status is in cmd.ProcessState
		close(proc.exited)
	}()
	t.Cleanup(func() {
		proc.kill()
		if strings.Contains(proc.stderr.String(), "DATA RACE") {
			t.Errorf("%v:\n%s", cmd.Args, &proc.stderr)
		}
	})
	return proc
}

func (p *process) signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) } // it may have exited

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(testTimeout):
		p.t.Fatalf("%v did not exit:\n%s", p.cmd.Args, &p.stderr)
	}
	return p.cmd.ProcessState.ExitCode()
}

// logged returns the lines of a worker's log so far that are one event.
func (p *process) logged(event string) []logLine {
	return slices.DeleteFunc(parseLog(p.stderr.String()), func(l logLine) bool { return l.Event != event })
}

// awaitEvent waits until the worker has logged an event n times, and returns those lines.
func (p *process) awaitEvent(event string, n int) []logLine {
	p.t.Helper()
	if !pollUntil(func() bool { return len(p.logged(event)) >= n }) {
		p.t.Fatalf("no %d × %s in:\n%s", n, event, &p.stderr)
	}
	return p.logged(event)
}

type logLine struct {
	Time, Level, Message, Event, Worker, Status, Code, Error string

	RunID  string `json:"run_id"`
	CaseID string `json:"case_id"`
	Repeat int
}

func parseLog(text string) (lines []logLine) {
	for line := range strings.Lines(text) {
		var l logLine
		if json.Unmarshal([]byte(line), &l) == nil {
			lines = append(lines, l)
		}
	}
	return lines
}

// answer is an envelope, with the fields of data that many verbs share.
type answer struct {
	OK   bool
	Data struct {
		RunID      string `json:"run_id"`
		RunDir     string `json:"run_dir"`
		ReportHash string `json:"report_hash"`
		Existing   bool
		State      string
		Progress   struct{ Total, Done int }
		Run        struct {
			OK           bool
			Retries      int    `json:"retried_attempts"`
			StatusCounts counts `json:"status_counts"`
		}
	}
	Warnings, Errors []struct{ Code, Message, Hint string }
	Commands         []struct{ Command string }

	raw string
}

type counts struct{ Pass, Fail, Error int }

// code is that of the first error, or "".
func (a answer) code() string {
	if len(a.Errors) == 0 {
		return ""
	}
	return a.Errors[0].Code
}

func (a answer) warns(code string) bool {
	return slices.ContainsFunc(a.Warnings, func(w struct{ Code, Message, Hint string }) bool { return w.Code == code })
}

// answer waits for a command that was given --json, and requires an exit status.
func (p *process) answer(exit int) answer {
	p.t.Helper()
	got := p.wait()
	a := answer{raw: p.stdout.String()}
	if err := json.Unmarshal([]byte(a.raw), &a); err != nil || got != exit {
		p.t.Fatalf("%v: exit %d, want %d (%v)\n%s%s", p.cmd.Args[1:], got, exit, err, a.raw, &p.stderr)
	}
	return a
}

// evalctl runs a verb with --json, and requires an exit status.
func (p *project) evalctl(exit int, args ...string) answer {
	p.t.Helper()
	return p.start("evalctl", append([]string{"--json"}, args...)...).answer(exit)
}

// worker starts a worker, and waits until it has said so.
func (p *project) worker(args ...string) *process {
	p.t.Helper()
	w := p.start("evalctl-worker", args...)
	w.awaitEvent("worker.start", 1)
	return w
}

// drain runs a worker until no job is due.
func (p *project) drain(args ...string) *process {
	p.t.Helper()
	w := p.start("evalctl-worker", append([]string{"--drain"}, args...)...)
	if exit := w.wait(); exit != 0 {
		p.t.Fatalf("the worker exited %d:\n%s", exit, &w.stderr)
	}
	return w
}

// eventually waits for a condition.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !pollUntil(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func pollUntil(holds func() bool) bool {
	for start := time.Now(); time.Since(start) < testTimeout; time.Sleep(10 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
