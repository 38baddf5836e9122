package exec

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestHowACommandEnds(t *testing.T) {
	s := supervisor(t)
	for _, tt := range []struct {
		script string
		code   int
		signal syscall.Signal
	}{
		{"exit 0", 0, 0},
		{"exit 7", 7, 0},
		{"exit 143", 143, 0},
		{"kill -KILL $$", -1, syscall.SIGKILL},
		{"kill -TERM 0", -1, syscall.SIGTERM}, // its own group, without the supervisor
	} {
		res := mustRun(t, s, shell("", "echo out; echo err >&2; "+tt.script))
		if res.ExitCode != tt.code || res.Signal != tt.signal || res.TimedOut || res.Duration <= 0 ||
			string(res.Stdout.Head) != "out\n" || string(res.Stderr.Head) != "err\n" {
			t.Errorf("%s: got %+v", tt.script, res)
		}
	}
}

func TestStringsArriveUnchanged(t *testing.T) {
	text := "$(touch x) '\" $HOME\n\xff\x01" + strings.Repeat("é", 40_000)
	c := shell(t.TempDir(), `printf '%s|%s|%s' "$1" "$2" "$TEXT"`)
	c.Argv = append(c.Argv, "sh", text, "")
	c.Env = append(c.Env, "TEXT="+text)
	wantStdout(t, supervisor(t), c, text+"||"+text)
}

func TestEnvironmentIsOnlyWhatWasGiven(t *testing.T) {
	s := supervisor(t)
	c := Command{Argv: []string{"env"}, Head: 100}
	wantStdout(t, s, c, "")
	c.Env = []string{"A=1", "B=2", "A=3"}
	wantStdout(t, s, c, "B=2\nA=3\n")
}

func TestStdin(t *testing.T) {
	s, dir := supervisor(t), t.TempDir()
	c := shell(dir, "cat")
	wantStdout(t, s, c, "")

	c.Stdin = filepath.Join(dir, "input")
	check(t, os.WriteFile(c.Stdin, []byte("question"), 0o600))
	wantStdout(t, s, c, "question")

	c.Stdin = filepath.Join(dir, "fifo")
	check(t, syscall.Mkfifo(c.Stdin, 0o600))
	wantStdout(t, s, c, "")
}

func TestRelativePaths(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("work/bin", 0o700))
	check(t, os.WriteFile("input", []byte("in "), 0o600))
	check(t, os.WriteFile("work/here", []byte("work"), 0o600))
	check(t, os.WriteFile("work/bin/tool", []byte("#!/bin/sh\ncat - here\n"), 0o700))
	check(t, os.WriteFile("work/tool", nil, 0o600)) // first in PATH, but not executable
	s := supervisor(t)
	for _, name := range []string{"tool", "bin/tool", "../work/bin/tool"} {
		env := []string{"PATH=.:bin:" + os.Getenv("PATH")}
		wantStdout(t, s, Command{Argv: []string{name}, Dir: "work", Env: env, Stdin: "input", Head: 100}, "in work")
	}
	wantStdout(t, s, shell("", "cat input"), "in ")
}

func TestLookPathIgnoresTheCallersPath(t *testing.T) {
	dir := t.TempDir()
	tool := filepath.Join(dir, "only-here")
	check(t, os.WriteFile(tool, nil, 0o700))
	t.Setenv("PATH", dir)
	if path, err := LookPath("only-here", "", nil); err == nil {
		t.Errorf("found %s", path)
	}
	if path, err := LookPath("only-here", "", []string{"PATH=/nowhere", "PATH=" + dir}); path != tool {
		t.Errorf("got %q, %v; want %q", path, err, tool)
	}
}

func TestStartErrors(t *testing.T) {
	s, dir := supervisor(t), t.TempDir()
	check(t, os.WriteFile(dir+"/plain", nil, 0o600))
	check(t, os.WriteFile(dir+"/crlf", []byte("#!/bin/sh\r\n"), 0o700))
	check(t, os.WriteFile(dir+"/bare", []byte("echo hello\n"), 0o700))
	for want, c := range map[string]Command{
		"command is empty":        {},
		"name is empty":           {Argv: []string{""}},
		"not found in PATH":       {Argv: []string{"no-such-program"}},
		"no such file":            {Argv: []string{"./absent"}, Dir: dir},
		"is a directory":          {Argv: []string{dir}},
		"chmod +x":                {Argv: []string{"plain"}, Env: []string{"PATH=" + dir}},
		"interpreter is missing":  {Argv: []string{"./crlf"}, Dir: dir},
		"needs a first line":      {Argv: []string{"./bare"}, Dir: dir},
		"working directory":       {Argv: []string{"sh"}, Dir: dir + "/absent"},
		"plain: not a directory":  {Argv: []string{"./tool"}, Dir: dir + "/plain"},
		"standard input":          {Argv: []string{"sh"}, Stdin: dir + "/absent"},
		"argument 1 holds a NUL":  {Argv: []string{"sh", "a\x00b"}},
		`"TASK" holds a NUL`:      {Argv: []string{"sh"}, Env: []string{"TASK=\x00"}},
		"argument list too long;": {Argv: []string{"sh", strings.Repeat("x", 4<<20)}},
	} {
		if res := mustRun(t, s, c); !strings.Contains(res.StartError, want) || res.ExitCode != -1 {
			t.Errorf("got %q, exit %d; want %q", res.StartError, res.ExitCode, want)
		}
	}
	wantStdout(t, s, shell("", "echo ok"), "ok\n")
}

func TestProgramStillOpenForWriting(t *testing.T) {
	s, path := supervisor(t), filepath.Join(t.TempDir(), "tool")
	wantStdout(t, s, shell("", ":"), "")
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o700)
	check(t, err)
	_, err = f.WriteString("#!/bin/sh\necho ok\n")
	check(t, err)
	time.AfterFunc(busyTimeout/20, func() { f.Close() })
	wantStdout(t, s, Command{Argv: []string{path}, Head: 10}, "ok\n")
}

func TestCaps(t *testing.T) {
	s := supervisor(t)
	for text, want := range map[string][2]string{
		"":          {"", ""},
		"abc":       {"abc", ""},
		"abcd":      {"abc", "d"},
		"abcde":     {"abc", "de"},
		"abcdefghi": {"abc", "hi"},
	} {
		c := shell("", "printf '"+text+"' | tee /dev/stderr")
		c.Head, c.Tail = 3, 2
		res := mustRun(t, s, c)
		for _, out := range []Output{res.Stdout, res.Stderr} {
			if got := [2]string{string(out.Head), string(out.Tail)}; got != want || out.Size != int64(len(text)) {
				t.Errorf("%q: got %q of %d bytes, want %q", text, got, out.Size, want)
			}
		}
	}
}

func TestFloodStillTimesOut(t *testing.T) {
	if testing.Short() {
		t.Skip("keeps the CPUs busy for a second")
	}
	t.Parallel()
	c := shell("", "yes >&2 & exec yes")
	c.Timeout, c.Head, c.Tail = time.Second, 4, 4
	res := mustRun(t, supervisor(t), c)
	if !res.TimedOut || res.CPU <= 0 {
		t.Errorf("got %+v", res)
	}
	for _, out := range []Output{res.Stdout, res.Stderr} {
		if string(out.Head) != "y\ny\n" || bytes.Count(out.Tail, []byte("y")) != 2 || out.Size <= 8 {
			t.Errorf("got %+v", out)
		}
	}
}

func TestSignalsIgnoredByTheCallerAreNotInherited(t *testing.T) {
	script := `for sig in HUP INT TERM PIPE; do sh -c "kill -$sig \$\$; echo survived $sig"; done; echo done`
	out, err := caller(t, "", `trap '' HUP INT TERM PIPE; exec "$0"`, script).Output()
	if string(out) != "done\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
