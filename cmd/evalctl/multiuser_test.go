package main_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// The ids need no entry in the machine's lists of users and groups.
const sharedGID, workerUID, producerUID, colleagueUID, strangerUID = 61000, 61001, 61002, 61003, 61004

// startMasked starts one of the binaries under a umask, and as a user if one is given.
func (p *project) startMasked(umask string, user *syscall.Credential, program string, args ...string) *process {
	p.t.Helper()
	inner := p.command(program, args...)
	cmd := exec.Command("sh", append([]string{"-c", `umask ` + umask + ` && exec "$@"`, "sh"}, inner.Args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = inner.Dir, inner.Env, &syscall.SysProcAttr{Credential: user}
	return startProcess(p.t, cmd)
}

func groupMember(id uint32) *syscall.Credential {
	return &syscall.Credential{Uid: id, Gid: id, Groups: []uint32{sharedGID}}
}

func TestMultiuserUsersOfOneGroup(t *testing.T) {
	t.Parallel()
	needRoot(t)
	for name, mode := range map[string]fs.FileMode{"setgid": 0o770 | fs.ModeSetgid, "plain": 0o770} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t).with("EVALCTL_STATE_DIR=state")
			for _, dir := range []string{filepath.Dir(p.dir), p.dir, p.workDir} {
				orFatal(t, os.Chmod(dir, 0o777|fs.ModeSticky))
			}
			orFatal(t, os.Mkdir(p.path("state"), 0o700))
			orFatal(t, os.Chown(p.path("state"), 0, sharedGID))
			orFatal(t, os.Chmod(p.path("state"), mode))
			s := p.heldSuite("s", 2, "mkdir made; echo new > made/file; echo ok")
			p.write("s.starts", "")
			orFatal(t, os.Chown(p.path("s.starts"), workerUID, sharedGID))
			as := func(id uint32, exit int, args ...string) answer {
				t.Helper()
				return p.startMasked("077", groupMember(id), "evalctl", append(args, "--json")...).answer(exit)
			}

			as(producerUID, 0, "enqueue", "s", "--run-id", "r", "--keep-workspace")
			as(colleagueUID, 0, "jobs", "cancel", "r")
			as(producerUID, 0, "jobs", "retry", "r")
			s.release("c1")
			w := p.startMasked("077", groupMember(workerUID), "evalctl-worker", "--slots", "1")
			s.awaitStarts(2)
			if a := as(producerUID, 0, "jobs", "cancel", "r"); a.Data.State != "canceled" || a.Data.Progress.Done != 1 {
				t.Fatalf("cancel: %s", a.raw)
			}
			s.release("all")
			as(colleagueUID, 0, "jobs", "retry", "r")
			as(producerUID, 0, "wait", "r", "--fail-on-fail")
			as(colleagueUID, 0, "report", "r", "--fail-on-fail")
			as(colleagueUID, 0, "logs", "r")
			as(colleagueUID, 1, "status", "latest")
			p.startMasked("077", &syscall.Credential{Uid: strangerUID, Gid: strangerUID}, "evalctl", "--json", "enqueue", "s").wantRefusal(3, "E_STORAGE")
			w.stopWorker()

			as(colleagueUID, 0, "jobs", "prune", "--older-than", "0", "--yes")
			as(producerUID, 0, "status", "latest")
			as(producerUID, 0, "jobs", "prune", "--older-than", "0", "--yes")
			if left, err := os.ReadDir(p.path("state/runs")); len(left) > 0 || err != nil {
				t.Errorf("prune left %v (%v)", left, err)
			}
		})
	}
}

// walkState calls visit for everything in a state directory.
func walkState(t *testing.T, dir string, visit func(path string, info fs.FileInfo)) {
	t.Helper()
	orFatal(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

func TestMultiuserPrivateStateStaysPrivate(t *testing.T) {
	t.Parallel()
	p := newProject(t).with("EVALCTL_STATE_DIR=state")
	orFatal(t, os.Mkdir(p.path("state"), 0o700))
	p.suite("s", "mkdir made; echo new > made/file; chmod -R 777 made; echo ok", 1)
	p.startMasked("000", nil, "evalctl", "enqueue", "s", "--keep-workspace").wantCleanExit()
	p.startMasked("000", nil, "evalctl-worker", "--drain").wantCleanExit()
	p.wantCounts(counts{Pass: 1}, "report", "latest")
	walkState(t, p.path("state"), func(path string, info fs.FileInfo) {
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	})
}

func TestMultiuserRefusesAWorldWritableSpool(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.startMasked("000", nil, "evalctl", "enqueue", "s", "--run-id", "s", "--state-dir", "open").wantCleanExit()
	p = p.with("EVALCTL_STATE_DIR=open")
	serving := p.worker()
	serving.awaitEvent("job.finish", 1)
	for _, dir := range []string{"open/spool/ready/default", "open/spool", "open"} {
		orFatal(t, os.Chmod(p.path(dir), 0o777))
		p.wantRefusal(2, "E_SPOOL_UNSAFE", "enqueue", "s")
		for _, w := range []*process{serving, p.start("evalctl-worker")} {
			if exit := w.wait(); exit != 2 || w.awaitEvent("worker.error", 1)[0].Code != "E_SPOOL_UNSAFE" {
				t.Errorf("with %s open, the worker exited %d:\n%s", dir, exit, &w.stderr)
			}
		}
		orFatal(t, os.Chmod(p.path(dir), 0o700))
	}
	if got := p.listedRuns("jobs", "list"); got != "s" {
		t.Errorf("refused requests left the runs %q", got)
	}
}

func TestMultiuserSecretsStayOutOfTheSpool(t *testing.T) {
	t.Parallel()
	p := newProject(t).with("EVALCTL_STATE_DIR=state")
	p.suite("s", `echo "$API_KEY" | tee leak >&2; case $EVALCTL_CASE_ID-$API_KEY in c1-*worker) echo ok;; *) exit 1;; esac`, 3)
	p.runnerKey("s", `"env_required": ["API_KEY"]`)
	p.with("API_KEY=hush-hush-producer").enqueueAs("s", "--max-errors", "1", "--jobs", "1")
	w := p.with("API_KEY=hush-hush-worker").drain("--log-level", "debug")
	p.wantCounts(counts{Pass: 1, Error: 1}, "report", "s", "--partial")
	if strings.Contains(w.stderr.String(), "hush") {
		t.Errorf("the log holds the secret:\n%s", &w.stderr)
	}
	walkState(t, p.path("state"), func(path string, _ fs.FileInfo) {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "hush") {
			t.Errorf("%s holds the secret", path)
		}
	})
}
