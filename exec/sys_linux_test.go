package exec

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// hardToKillTree is shell code that starts a grandchild, a child that ignores
// TERM, and an orphan in a new session with no environment.
func hardToKillTree(t *testing.T) (script string, pidFiles []string) {
	needProgram(t, "setsid")
	pidFiles = []string{"grandchild", "deaf", "escaped"}
	script = "(" + sleeper("grandchild") + "; :) & " +
		"(trap '' TERM; " + sleeper("deaf") + ") & " +
		"(env -i PATH=\"$PATH\" setsid " + sleeper("escaped") + " &); "
	for _, file := range pidFiles {
		script += started(file) + "; "
	}
	return script, pidFiles
}

func TestExitEndsAHardToKillTree(t *testing.T) {
	dir := t.TempDir()
	script, pids := hardToKillTree(t)
	wantStdout(t, supervisor(t), shell(dir, script+"echo ok"), "ok\n")
	wantGone(t, dir, pids...)
}

func TestTimeoutEndsAHardToKillTree(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a timeout and the grace period")
	}
	t.Parallel()
	dir := t.TempDir()
	script, pids := hardToKillTree(t)
	c := shell(dir, script+"trap '' TERM; echo so far; sleep 100")
	c.Timeout = time.Second
	res := mustRun(t, supervisor(t), c)
	if !res.TimedOut || res.Signal != syscall.SIGKILL || res.ExitCode != -1 ||
		res.Duration < c.Timeout+termGrace || string(res.Stdout.Head) != "so far\n" {
		t.Errorf("got %+v", res)
	}
	wantGone(t, dir, pids...)
}

func TestCallerKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the grace period")
	}
	t.Parallel()
	dir := t.TempDir()
	script, pids := hardToKillTree(t)
	cmd := caller(t, dir, `exec "$0"`, script+"echo $PPID >supervisor; wait")
	check(t, cmd.Start())
	pidIn(t, dir, "supervisor")
	check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	for _, file := range append(pids, "supervisor") {
		pid := pidIn(t, dir, file)
		eventually(t, file+" is gone", func() bool { return !running(pid) })
	}
}

func TestKilledSupervisorsSessionLeadsToOthers(t *testing.T) {
	needProgram(t, "setsid")
	dir := t.TempDir()
	script := "(setsid " + sleeper("escaped") + "; :) & " + started("escaped") + "; kill -KILL $PPID; wait"
	if _, err := supervisor(t).Run(t.Context(), shell(dir, script)); !errors.Is(err, ErrLost) {
		t.Errorf("got %v", err)
	}
	wantGone(t, dir, "escaped")
}

func TestIdleSupervisorIsReplacedSilently(t *testing.T) {
	s, dir := supervisor(t), t.TempDir()
	c := shell(dir, "echo run >>log")
	wantStdout(t, s, c, "")
	for range 20 { // Not waiting for the death makes it race with the request.
		check(t, s.proc.process.Kill())
		wantStdout(t, s, c, "")
	}
	check(t, s.proc.process.Signal(syscall.SIGTERM))
	eventually(t, "the supervisor exits", func() bool { return !running(s.proc.process.Pid) })
	wantStdout(t, s, shell(dir, "wc -l <log"), "21\n")
}

func TestOrphansAreReapedWhileTheCommandRuns(t *testing.T) {
	script := "(true & echo $! >orphan); while [ -e /proc/$(cat orphan) ]; do sleep 0.02; done"
	wantStdout(t, supervisor(t), shell(t.TempDir(), script), "")
}

func TestTheCallersTerminalIsOutOfReach(t *testing.T) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		unavailable(t, err)
	}
	defer master.Close()
	check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	defer terminal.Close()

	cmd := caller(t, "", `true </dev/tty && exec "$0"`, "cat; cat /dev/tty || echo no terminal")
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if out, err := cmd.Output(); string(out) != "no terminal\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestNothingLeaks(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	s := supervisor(t)
	wantStdout(t, s, shell("", "for fd in 3 4 5 6 7 8 9; do ! [ /proc/$$/fd/$fd -ef /proc/$PPID/fd/$fd ] || echo $fd; done"), "")
	proc := fmt.Sprint("/proc/", s.proc.process.Pid)
	environ, err := os.ReadFile(proc + "/environ")
	if err != nil || strings.Contains(string(environ), "hunter2") {
		t.Errorf("the supervisor's environment: %q, %v", environ, err)
	}

	before, err := os.ReadDir(proc + "/fd")
	check(t, err)
	mustRun(t, s, shell("", "sleep 100 &"))
	mustRun(t, s, shell("/no/such/directory", ":"))
	after, err := os.ReadDir(proc + "/fd")
	if err != nil || len(after) != len(before) {
		t.Errorf("descriptors went from %v to %v, %v", before, after, err)
	}
}

func TestLackOfDescriptorsIsNotTheCommandsFault(t *testing.T) {
	s := supervisor(t)
	wantStdout(t, s, shell("", ":"), "")
	check(t, unix.Prlimit(s.proc.process.Pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 5, Max: 5}, nil))
	if res, err := s.Run(t.Context(), shell("", ":")); !errors.Is(err, syscall.EMFILE) || res.StartError != "" {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("has a large input")
	}
	t.Parallel()
	const mib = 1 << 20
	s := supervisor(t)
	floor := mustRun(t, s, shell("", ":")).PeakMemory

	c := shell("", "printf start; dd if=/dev/zero bs=64M count=4; printf end")
	c.Head, c.Tail = 5*mib, 5*mib/2
	res := mustRun(t, s, c)
	if out := res.Stdout; out.Size != 256*mib+8 || len(out.Head) != c.Head || len(out.Tail) != c.Tail ||
		string(out.Head[:5]) != "start" || string(out.Tail[c.Tail-3:]) != "end" {
		t.Errorf("kept %d and %d of %d bytes", len(out.Head), len(out.Tail), out.Size)
	}
	if res.PeakMemory < 64*mib || res.PeakMemory > 128*mib {
		t.Errorf("a 64 MiB buffer gave a peak of %d bytes", res.PeakMemory)
	}

	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return // The race detector's own memory would drown the rest.
	}
	if later := mustRun(t, s, shell("", ":")).PeakMemory; later > floor+4*mib {
		t.Errorf("earlier output raised the peak of an empty command from %d to %d bytes", floor, later)
	}
}

func TestParseStat(t *testing.T) {
	got, ok := parseStat([]byte("42 (a) Z 1 (\nb) S 7 8 9 0 -1"))
	if want := (process{pid: 42, parent: 7, group: 8, session: 9}); !ok || got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, ok := parseStat(nil); ok {
		t.Errorf("a vanished process gave %+v", got)
	}
}

func TestDescriptorsOfTheCallersParentAreNotInherited(t *testing.T) {
	// The shell lists its own, through a child.
	out, err := caller(t, "", `exec "$0" 7</dev/null 9>/dev/null`, "ls /proc/$$/fd; :").Output()
	if string(out) != "0\n1\n2\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestCommandsAreKilledForMemoryBeforeTheCaller(t *testing.T) {
	scoreOf := func(pid int) (score int) {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid))
		check(t, err)
		_, err = fmt.Sscan(string(text), &score)
		check(t, err)
		return score
	}
	s, ours := supervisor(t), scoreOf(os.Getpid())
	wantStdout(t, s, shell("", "cat /proc/self/oom_score_adj"), fmt.Sprintln(min(ours+100, 1000)))
	if its := scoreOf(s.proc.process.Pid); its != ours {
		t.Errorf("the supervisor has %d, and its caller %d", its, ours)
	}
}

func TestFrozenTimeDoesNotCount(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out a timeout")
	}
	t.Parallel()
	const timeout = 2 * time.Second
	c := shell(t.TempDir(), "(sleep 2.5; kill -CONT $PPID) & kill -STOP $PPID; wait; sleep 0.1")
	c.Timeout = timeout
	res := mustRun(t, supervisor(t), c)
	if res.ExitCode != 0 || res.Frozen < timeout || res.Duration >= timeout {
		t.Errorf("got %+v", res)
	}
}
