package main_test

// The points of the security posture that a script cannot test. The others are
// testdata/script/security_*.

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestSecurityReadersSeeOnlyWholeArtifacts(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const trials, size = 30, 500_000
	p.suite("s", fmt.Sprintf("printf ok%%0%dd 0", size-2), trials)
	run := p.start("evalctl", "run", "s", "--run-id", "r")

	seen := map[string]bool{}
	for running := true; running; {
		select {
		case <-run.exited:
			running = false
		default:
		}
		paths, _ := fs.Glob(os.DirFS(p.dir), "evals/runs/r/cases/[^.]*")
		documents, _ := fs.Glob(os.DirFS(p.dir), "evals/runs/r/[^.]*.json")
		for _, dir := range paths {
			if !seen[dir] && len(p.read(dir+"/output.txt")) != size {
				t.Fatalf("%s appeared without its whole output", dir)
			}
			seen[dir], documents = true, append(documents, dir+"/score.json")
		}
		for _, name := range documents {
			if text := p.read(name); !json.Valid([]byte(text)) {
				t.Fatalf("%s appeared as %q", name, text)
			}
		}
	}
	if len(seen) != trials {
		t.Errorf("saw %d of %d trials:\n%s", len(seen), trials, &run.stderr)
	}
}

func TestSecurityUnreadablePaths(t *testing.T) {
	t.Parallel()
	t.Run("as the invoker", func(t *testing.T) { checkUnreadablePaths(t, nil) })
	t.Run("as another user", func(t *testing.T) {
		if os.Geteuid() != 0 {
			t.Skip("the invoker is an ordinary user")
		}
		checkUnreadablePaths(t, &syscall.Credential{Uid: 65534, Gid: 65534})
	})
}

func checkUnreadablePaths(t *testing.T, user *syscall.Credential) {
	p := newProject(t)
	for _, dir := range []string{filepath.Dir(p.dir), p.dir, p.workDir} {
		if err := os.Chmod(dir, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	tasks := []string{
		`mkdir d; echo > d/inner; chmod 0 d`,
		`echo > inner; chmod 0 inner`,
		`mkdir -p a/b; echo > a/b/inner; chmod 0 a/b a .`,
	}
	if runtime.GOOS == "linux" { // macOS refuses the name
		tasks = append(tasks, `echo > "$(printf '\377')inner"`)
	}
	cases := `{"task": "mkdir -p a/b; echo > a/b/c; chmod 555 a/b a . ..", "expect": {"files_changed": "a/b/c"}}`
	for i, task := range tasks {
		quoted, _ := json.Marshal(task)
		cases += fmt.Sprintf("\n"+`{"id": %d, "task": %s, "expect": {"files_forbidden": "*inner"}}`, i, quoted)
	}
	p.write("s/cases.jsonl", cases)
	p.write("s/suite.json", `{"runner": {"argv": ["sh", "$EVALCTL_TASK_FILE"]}}`)

	cmd := p.command("evalctl", "run", "s", "--run-id", "r", "--keep-workspace", "--json")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	got := startProcess(t, cmd).answer(0)
	if got.Data.Run.StatusCounts != (counts{Pass: 1, Fail: len(tasks)}) || !got.warns("W_PATH_UNREADABLE") {
		t.Errorf("got %s", got.raw)
	}
	for i := range tasks {
		if diff := p.read(fmt.Sprintf("evals/runs/r/cases/%d/workspace-diff.json", i)); diff == "" || strings.Contains(diff, "inner") {
			t.Errorf("the diff of case %d is %q", i, diff)
		}
	}
	if left, _ := os.ReadDir(p.workDir); len(left) > 0 {
		t.Errorf("scratch space is left: %v", left)
	}
}

func TestSecuritySuiteOpensNoConnection(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	address := listener.Addr().String()
	p := newProject(t)
	p.write("s/suite.json", fmt.Sprintf(`{"$schema": "http://%s/", "runner": {"argv": ["echo", "1"], "env": {"EVALCTL_FLEET": "nats://%[1]s"}}}`, address))
	for keyword, exit := range map[string]int{"$id": 0, "$ref": 1, "$schema": 1} {
		p.write("s/cases.jsonl", fmt.Sprintf(`{"task": "t", "expect": {"json_schema": {%q: "http://%s/schema"}}}`, keyword, address))
		p.evalctl(exit, "run", "s", "--queue", "spoolctl")
	}

	// Connections are accepted in order, so any of evalctl's would come before ours.
	ours, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = ours.Close() }()
	first, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = first.Close() }()
	if first.RemoteAddr().String() != ours.LocalAddr().String() {
		t.Errorf("a connection came from %s", first.RemoteAddr())
	}
}

// harnessPIDs is shell that lists the supervisor of a command, and the evalctl or worker above it.
const harnessPIDs = `$PPID $(sed -n 's/^PPid:\s*//p' /proc/$PPID/status)`

func TestSecurityNoNetworkSocketIsOpen(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	p := newProject(t)
	p.suite("s", `for pid in `+harnessPIDs+`; do
		ls -l /proc/$pid/fd | grep -q ' 0 -> ' || exit 1
		for inode in $(ls -l /proc/$pid/fd | sed -n 's/.*socket:\[\(.*\)\]/\1/p'); do
			grep -qw $inode /proc/net/unix || exit 2
		done
	done; echo ok`, 1)
	p.evalctl(0, "run", "s", "--fail-on-fail")
	p.evalctl(0, "enqueue", "s", "--run-id", "queued")
	p.drain()
	p.evalctl(0, "report", "queued", "--fail-on-fail")
}
