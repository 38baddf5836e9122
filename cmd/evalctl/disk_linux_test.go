package main_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// mountForTest mounts a file system on a new directory until the test ends.
func mountForTest(t *testing.T, args ...string) string {
	t.Helper()
	needRoot(t)
	needPrograms(t, "mount")
	dir := t.TempDir()
	if out, err := exec.Command("mount", append(args, dir)...).CombinedOutput(); err != nil {
		skipMissing(t, "permission to mount: "+string(out))
	}
	// Detaching does not wait for processes that are still being ended.
	t.Cleanup(func() { orFatal(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// smallDisk returns a project whose variable, such as TMPDIR, names a small disk, and a function
// that fills the disk and returns one that frees it.
func smallDisk(t *testing.T, variable string) (*project, func() func()) {
	t.Helper()
	dir := mountForTest(t, "-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs")
	filler := filepath.Join(dir, "filler")
	return newProject(t).with(variable + "=" + dir), func() func() {
		if err := os.WriteFile(filler, make([]byte, 5<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		// Removing it frees nothing while another test's child, between fork and exec, has it open.
		return func() { orFatal(t, os.Truncate(filler, 0)) }
	}
}

// On a full disk this runner's answer is lost, which would look like a fail.
const answerByFile = `echo ok > "$EVALCTL_OUTPUT_FILE"; true`

func TestDiskFullPausesAWorker(t *testing.T) {
	t.Parallel()
	// A result that cannot be stored waits for space; one made on a full disk cannot be trusted.
	for variable, starts := range map[string]string{"EVALCTL_STATE_DIR": "c1 c2 c3", "TMPDIR": "c1 c2 c2 c3"} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			p, fill := smallDisk(t, variable)
			s := p.heldSuite("s", 3, answerByFile)
			s.release("c1")
			p.enqueueAs("s")
			w := p.worker("--slots", "1")
			s.awaitStarts(2)
			free := fill()
			s.release("all")
			w.awaitEvent("worker.pause", 1)
			p.wantState("s", "running", 1)
			free()
			p.wantCounts(counts{Pass: 3}, "wait", "s")
			w.awaitEvent("worker.resume", 1)
			s.wantStarts(starts)
		})
	}
}

func TestDiskFullStopsTheForeground(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{"EVALCTL_STATE_DIR", "TMPDIR"} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			p, fill := smallDisk(t, variable)
			s := p.heldSuite("s", 3, answerByFile)
			s.release("c1")
			run := p.start("evalctl", "--json", "run", "s", "--run-id", "r", "--jobs", "1")
			s.awaitStarts(2)
			free := fill()
			s.release("all")
			run.wantRefusal(3, "E_STORAGE")
			p.wantCounts(counts{Pass: 1}, "report", "r", "--partial")
			free()
			p.wantCounts(counts{Pass: 3}, "run", "--resume", "r")
			s.wantStarts("c1 c2 c2 c3")
		})
	}
}

func TestDiskFullStillLetsWorkBeStopped(t *testing.T) {
	t.Parallel()
	p, fill := smallDisk(t, "EVALCTL_STATE_DIR")
	s, other := p.heldSuite("s", 1, "echo ok"), p.heldSuite("other", 1, "echo ok")
	p.enqueueAs("s")
	p.enqueueAs("other")
	w := p.worker("--slots", "2", "--grace", "0")
	s.awaitStarts(1)
	other.awaitStarts(1)
	fill()
	s.release("all")
	w.awaitEvent("worker.pause", 1)
	p.wantRefusal(3, "E_STORAGE", "enqueue", "s")
	p.evalctl(0, "jobs", "cancel", "other")
	w.stopWorker()
	p.wantState("s", "queued", 0)

	// A worker that starts on a full disk waits for space too.
	free := fill()
	w = p.worker()
	w.awaitEvent("worker.pause", 1)
	free()
	p.wantCounts(counts{Pass: 1}, "wait", "s")
	if got := p.listedRuns("jobs", "list"); got != "other s" {
		t.Errorf("the runs are %q", got)
	}
}

func TestDiskPowerCut(t *testing.T) {
	t.Parallel()
	needRoot(t)
	needPrograms(t, "mkfs.ext4")
	image := filepath.Join(t.TempDir(), "disk")
	if out, err := exec.Command("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", image, "16M").CombinedOutput(); err != nil {
		t.Fatalf("mkfs.ext4: %v\n%s", err, out)
	}
	// With so rare a commit, only what evalctl syncs reaches the image.
	p := newProject(t).with("EVALCTL_STATE_DIR=" + mountForTest(t, "-o", "loop,commit=600", image) + "/state")
	reboot := func() *project {
		data, err := os.ReadFile(image)
		orFatal(t, err)
		copied := filepath.Join(t.TempDir(), "disk")
		orFatal(t, os.WriteFile(copied, data, 0o600))
		return p.with("EVALCTL_STATE_DIR=" + mountForTest(t, "-o", "loop", copied) + "/state")
	}
	s := p.heldSuite("s", 3, "echo ok")
	p.enqueueAs("s")
	afterEnqueue := reboot()

	s.release("c1", "c2")
	w := p.worker("--slots", "1")
	s.awaitStarts(3)
	// A copy takes time, as a power cut does not, so nothing may write meanwhile.
	cut := func() *project {
		w.signal(syscall.SIGSTOP)
		defer w.signal(syscall.SIGCONT)
		return reboot()
	}
	inMidRun := cut()
	var afterSync *project
	eventually(t, "the finished trials are on the disk", func() bool {
		afterSync = cut()
		partial := afterSync.start("evalctl", "--json", "report", "s", "--partial")
		return partial.wait() == 0 && partial.answer(0).Data.Run.StatusCounts.Pass == 2
	})

	s.release("all")
	w.awaitEvent("job.finish", 1)
	want := p.evalctl(0, "wait", "s").Data.ReportHash
	afterCompletion := cut()
	afterCompletion.wantState("s", "completed", 3)

	for _, c := range []struct {
		when        string
		p           *project
		least, most int
	}{{"after enqueue", afterEnqueue, 3, 3}, {"in mid-run", inMidRun, 1, 3}, {"after a sync", afterSync, 1, 1}, {"after completion", afterCompletion, 0, 0}} {
		if n := len(c.p.drain().logged("trial.start")); n < c.least || n > c.most {
			t.Errorf("%s, %d trials were left to do", c.when, n)
		}
		if got := c.p.evalctl(0, "report", "s").Data.ReportHash; got != want {
			t.Errorf("%s, the hash is %s, want %s", c.when, got, want)
		}
	}
}
