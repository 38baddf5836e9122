package machine

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"evalctl/exec"
)

func TestOnlyCommandsThatOverlapAShortageAreTold(t *testing.T) {
	m := NewMonitor(t.TempDir())
	before := m.Watch().End(exec.Result{})
	watch := m.Watch()
	m.Note(ProcessLimit)
	during := watch.End(exec.Result{})
	after := m.Watch().End(exec.Result{})

	if before.Cause != "" || during.Cause != ProcessLimit || after.Cause != "" {
		t.Errorf("before %+v, during %+v, after %+v", before, during, after)
	}
	if m.Persists(ProcessLimit) {
		t.Error("no process can be started")
	}
}

func TestShortageThatComesBackWithNoCommandIsNotQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMonitor(t.TempDir())
		time.AfterFunc(quietTime/2, func() { m.Note(ProcessLimit) })
		if first, second := m.IsQuiet(t.Context()), m.IsQuiet(t.Context()); first || !second {
			t.Errorf("quiet with a shortage: %t; without: %t", first, second)
		}
	})
}

func TestSignsInAResult(t *testing.T) {
	said := func(text string) exec.Result {
		return exec.Result{ExitCode: 1, Stderr: exec.Output{Head: []byte(text)}}
	}
	for _, c := range []struct {
		result exec.Result
		want   Cause
	}{
		{exec.Result{ExitCode: 137}, Killed},
		{exec.Result{ExitCode: -1, Signal: syscall.SIGTERM}, Killed},
		{exec.Result{ExitCode: -1, Signal: syscall.SIGSEGV}, ""},
		{exec.Result{ExitCode: 134}, ""},
		{exec.Result{ExitCode: 1, Frozen: time.Minute}, Frozen},
		{said("OSError: [Errno 122] Disk quota exceeded"), PrintedNoSpace},
		{said("sh: 1: Cannot fork\n"), PrintedError},
		{said("bash: fork: retry: Resource temporarily unavailable"), PrintedError},
		{said("fork/exec /usr/bin/git: resource temporarily unavailable"), PrintedError},
		{said("make: *** [Makefile:2: test] Killed\n"), PrintedError},
		{said("test.sh: line 1: 12 Killed                  pytest\n"), PrintedError},
		{said("signal: killed\nFAIL"), PrintedError},
		{said("Error: listen EADDRINUSE: address already in use :::3000"), PrintedError},
		{said("read tcp: resource temporarily unavailable"), ""},
		{said("Killed 3 monsters, want 4"), ""},
		{said("Cannot fork" + strings.Repeat("\nok", 1<<20)), ""},
	} {
		seen := NewMonitor(t.TempDir()).Watch().End(c.result)
		if got := seen.Suspect(c.result).Cause; got != c.want {
			t.Errorf("%.200v: got %q, want %q", c.result, got, c.want)
		}
	}
}

// The machine that runs the tests has only one version of cgroups, so here are the files of both.
func TestLimitsAreFoundInBothVersionsOfCgroups(t *testing.T) {
	for name, c := range map[string]struct {
		membership, kills string
		files             map[string]string
	}{
		"1": {"5:pids:/a/b\n4:cpu,memory:/a/b\n0::/\n", "cpu,memory/a/b/memory.oom_control", map[string]string{
			"cpu,memory/a/b/memory.oom_control":  "oom_kill_disable 0\nunder_oom 0\noom_kill 7\n",
			"cpu,memory/a/memory.limit_in_bytes": "1000\n",
			"cpu,memory/a/memory.stat":           "rss 1\ntotal_rss 400\ntotal_rss_huge 0\ntotal_shmem 200\n",
			"pids/a/b/pids.max":                  "max\n",
			"pids/a/pids.max":                    "50\n",
			"pids/a/pids.current":                "45\n",
		}},
		"2": {"0::/a/b\n", "a/memory.events", map[string]string{
			"a/memory.events": "low 0\nmax 9\noom 8\noom_kill 7\noom_group_kill 0\n",
			"a/memory.max":    "1000\n",
			"a/memory.stat":   "anon 400\nfile 300\nshmem 200\n",
			"a/pids.max":      "50\n",
			"a/pids.current":  "45\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			for file, text := range c.files {
				writeFile(t, filepath.Join(root, file), text)
			}
			var k kernel
			k.findMemoryLimits(cgroupDirs(root, c.membership, "memory"))
			k.findProcessLimits(cgroupDirs(root, c.membership, "pids"))

			if k.memoryKills.rose() || !k.memoryHalfUsed() || k.freeTasks(10) != 5 {
				t.Errorf("got %+v, with %d free", k, k.freeTasks(10))
			}
			writeFile(t, filepath.Join(root, c.kills), "oom_kill 8\n")
			if !k.memoryKills.rose() {
				t.Error("a kill went unnoticed")
			}
		})
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func BenchmarkWatch(b *testing.B) {
	m := NewMonitor(b.TempDir())
	for b.Loop() {
		m.Watch().End(exec.Result{})
	}
}
