package exec

import (
	"context"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// callerScript, if set, turns the test binary into a program that runs that
// script, so that tests have a caller to kill.
const callerScript = "EXEC_TEST_CALLER_SCRIPT"

func TestMain(m *testing.M) {
	script := os.Getenv(callerScript)
	if script == "" {
		os.Exit(m.Run())
	}
	var s Supervisor
	res, err := s.Run(context.Background(), shell("", script))
	if err != nil {
		fmt.Print(err)
	}
	fmt.Print(string(res.Stdout.Head))
	syscall.Exit(0)
}

// caller prepares a separate program that runs script in dir and prints its
// output. The launcher is shell code that ends by starting "$0".
func caller(t *testing.T, dir, launcher, script string) *osexec.Cmd {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	cmd := osexec.CommandContext(t.Context(), "sh", "-c", launcher, self)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), callerScript+"="+script)
	return cmd
}

func shell(dir, script string) Command {
	return Command{
		Argv: []string{"sh", "-c", script}, Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH")},
		Timeout: time.Minute, Head: 1 << 20,
	}
}

// sleeper is shell code for a long-lived process that leaves its pid in a file.
func sleeper(file string) string {
	return "sh -c 'echo $$ >" + file + "; exec sleep 100'"
}

// started is shell code that waits for a sleeper.
func started(file string) string {
	return "until [ -s " + file + " ]; do sleep 0.01; done"
}

func supervisor(t *testing.T) *Supervisor {
	s := new(Supervisor)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func mustRun(t *testing.T, s *Supervisor, c Command) Result {
	t.Helper()
	res, err := s.Run(t.Context(), c)
	check(t, err)
	return res
}

// wantStdout runs c, which must succeed and print want.
func wantStdout(t *testing.T, s *Supervisor, c Command, want string) {
	t.Helper()
	res := mustRun(t, s, c)
	if got := string(res.Stdout.Head); got != want || res.ExitCode != 0 {
		t.Fatalf("got %q, exit %d, stderr %q, start error %q; want %q", got, res.ExitCode, res.Stderr.Head, res.StartError, want)
	}
}

// runInBackground starts c, and returns a function that waits for Run's error.
func runInBackground(ctx context.Context, s *Supervisor, c Command) (wait func() error) {
	done := make(chan error, 1)
	go func() {
		_, err := s.Run(ctx, c)
		done <- err
	}()
	return func() error { return <-done }
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, cond func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !cond(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// pidIn waits for a pid to be written to a file.
func pidIn(t *testing.T, dir, file string) (pid int) {
	t.Helper()
	eventually(t, file+" holds a pid", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, file))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

func running(pid int) bool {
	for _, p := range processTable() {
		if p.pid == pid {
			return !p.zombie
		}
	}
	return false
}

func wantGone(t *testing.T, dir string, files ...string) {
	t.Helper()
	for _, file := range files {
		if pid := pidIn(t, dir, file); running(pid) {
			t.Errorf("%s (pid %d) is still running", file, pid)
		}
	}
}

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := osexec.LookPath(name); err != nil {
		unavailable(t, err)
	}
}

func unavailable(t *testing.T, why error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}
