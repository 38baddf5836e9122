package main_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// fleetWorker starts a worker on a box of its own, with the shortest lease.
func (s *natsServer) fleetWorker(slots int) *process {
	s.t.Helper()
	return s.box().worker("--fleet-lease", "1s", "--slots", fmt.Sprint(slots))
}

func TestFleetBacklogIsInTheMetrics(t *testing.T) {
	t.Parallel()
	p := startServer(t).box()
	p.suite("s", gatedRunner, 3)
	p.evalctl(0, "enqueue", "s")
	p.worker("--slots", "1", "--metrics-file", "metrics")
	eventually(t, "two trials are seen to have waited", func() bool {
		metrics := p.read("metrics")
		return strings.Contains(metrics, "\nevalctl_queue_depth 2\n") && !strings.Contains(metrics, "oldest_wait_seconds 0\n")
	})
}

func TestFleetSpreadsOneRun(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	p.suite("s", gatedRunner, 6)
	p.evalctl(0, "enqueue", "s", "--run-id", "r")
	var workers []*process
	for n := 1; n <= 3; n++ {
		// Each finds work only because the others took no more than they have slots for.
		workers = append(workers, s.box().worker("--slots", "2"))
		p.awaitRunnerStarts(2 * n)
	}
	if report := p.evalctl(0, "doctor").raw; !strings.Contains(report, "live workers: 3") {
		t.Error(report)
	}
	p.write("go", "")
	s.box().awaitPasses("r", 6)
	for _, w := range workers {
		w.awaitEvent("trial.finish", 2)
	}
}

func TestFleetTrialKeepsItsLease(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	p.suite("s", `echo c >>"$PROJECT/starts"; sleep 3; echo ok`, 1)
	s.fleetWorker(2)
	s.fleetWorker(2)
	p.evalctl(0, "enqueue", "s", "--run-id", "r")
	p.awaitPasses("r", 1)
	if len(p.runnerStarts()) != 1 {
		t.Errorf("started %v", p.runnerStarts())
	}
}

func TestFleetSurvivesKilledWorker(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	p.suite("s", gatedRunner, 3)
	p.evalctl(0, "enqueue", "s", "--run-id", "r")
	box := s.box()
	victim := box.worker("--fleet-lease", "1s", "--slots", "2")
	p.awaitRunnerStarts(2)
	victim.kill()
	p.write("go", "")
	heir := box.drain()
	p.awaitPasses("r", 3)
	if len(heir.logged("job.recover")) != 2 || len(heir.logged("trial.finish")) != 3 ||
		!regexp.MustCompile(`"job.recover".*"case_id":"c2"`).MatchString(heir.stderr.String()) {
		t.Error(&heir.stderr)
	}
	if left, _ := filepath.Glob(box.path("evals/fleet-cache/*")); len(left) != 1 || !strings.HasSuffix(left[0], ".tar.gz") {
		t.Errorf("the cache should hold only the snapshot: %v", left)
	}
}

func TestFleetIgnoresLateResult(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	// The first execution, which is the late one, would fail.
	p.suite("s", `mkdir "$PROJECT/first" || { echo ok; exit; }; (`+gatedRunner+`) >/dev/null; echo no`, 1)
	p.evalctl(0, "enqueue", "s", "--run-id", "r")
	frozen := s.fleetWorker(1)
	p.awaitRunnerStarts(1)
	frozen.signal(syscall.SIGSTOP)
	s.fleetWorker(1).awaitEvent("trial.finish", 1)
	before := p.awaitPasses("r", 1)
	p.write("go", "")
	frozen.signal(syscall.SIGCONT)
	eventually(t, "the late result is discarded", func() bool { return strings.Contains(frozen.stderr.String(), "came first") })
	if after := s.box().awaitPasses("r", 1); after.Data.ReportHash != before.Data.ReportHash || len(frozen.logged("trial.finish")) > 0 {
		t.Errorf("%s%s", after.raw, &frozen.stderr)
	}
}

func TestFleetSurvivesServerRestart(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	// Case c1 ends while the server is away, and c2 outlasts the outage.
	p.suite("s", gatedRunner+`; case $EVALCTL_CASE_ID in c1) sleep 2; touch "$PROJECT/ended";;
		c2) until [ -e "$PROJECT/back" ]; do sleep 0.05; done;; esac`, 4)
	p.evalctl(0, "enqueue", "s", "--run-id", "r")
	waiting := p.start("evalctl", "wait", "r")
	eventually(t, "the wait has begun", func() bool { return strings.Contains(waiting.stderr.String(), "W_NO_WORKER") })
	busy := s.box().worker("--fleet-lease", "2s", "--slots", "2")
	p.awaitRunnerStarts(2)
	s.stop()
	p.write("go", "")
	eventually(t, "a result waits, and the leases have run out", func() bool {
		_, err := os.Stat(p.path("ended"))
		return err == nil
	})
	busy.awaitEvent("worker.warning", 1)
	s.start()
	idle := s.box().worker("--slots", "4")
	p.awaitRunnerStarts(4)
	p.write("back", "")
	if waiting.wait() != 0 {
		t.Error(&waiting.stderr)
	}
	p.awaitPasses("r", 4)
	if starts := p.runnerStarts(); len(starts) != 4 || len(busy.logged("job.recover"))+len(idle.logged("job.recover")) > 0 {
		t.Errorf("started %v:\n%s%s", starts, &busy.stderr, &idle.stderr)
	}
}

func TestFleetWaitBlamesNoWorkerForAnOutage(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	p.suite("s", gatedRunner, 1)
	w := s.fleetWorker(1)
	waiting := p.start("evalctl", "enqueue", "s", "--wait", "--wait-timeout", "4")
	p.awaitRunnerStarts(1)
	s.stop()
	// The wait is back before the worker.
	w.signal(syscall.SIGSTOP)
	defer w.signal(syscall.SIGCONT)
	defer p.write("go", "")
	s.start()
	if waiting.wait() != 4 || strings.Contains(waiting.stderr.String(), "W_NO_WORKER") {
		t.Error(&waiting.stderr)
	}
}

func TestFleetWorkerOutlivesWipedServer(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	p.suite("s", "echo ok", 1)
	s.fleetWorker(1)
	p.evalctl(0, "enqueue", "s", "--wait")
	s.stop()
	s.check(os.RemoveAll(s.path("jetstream")))
	s.start()
	p.evalctl(0, "enqueue", "s", "--run-id", "r")
	p.awaitPasses("r", 1)
}

func TestFleetBlamesOnlyTheKiller(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	// The test plays the part of the kernel's out-of-memory killer.
	p.suite("killer", `touch "$PROJECT/deadly"; sleep 600`, 1)
	p.suite("bystander", gatedRunner, 1)
	p.evalctl(0, "enqueue", "bystander", "--run-id", "bystander")
	p.evalctl(0, "enqueue", "killer", "--run-id", "killer")
	for crash := 1; crash <= 3; crash++ {
		w := s.fleetWorker(2)
		if crash < 3 {
			p.awaitRunnerStarts(crash)
		} else {
			p.write("go", "")
		}
		eventually(t, "the killer runs", func() bool { return os.Remove(p.path("deadly")) == nil })
		w.kill()
	}
	last := s.box().drain()
	p.awaitPasses("bystander", 1)
	a := p.wantRefusal(3, "E_JOB_DEAD", "wait", "killer")
	if log := last.stderr.String(); strings.Count(log, `"hint":"see whether that case`) != 1 {
		t.Errorf("the hint is not logged once:\n%s", log)
	}
	if dead := last.logged("job.dead"); len(dead) != 1 || !strings.Contains(a.Errors[0].Message, `3 workers died executing case "c1"`) {
		t.Errorf("%s%s", a.raw, &last.stderr)
	}
	if report := p.evalctl(0, "doctor").raw; !strings.Contains(report, "killer is dead") {
		t.Error(report)
	}
}

func TestFleetRefusals(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.box()
	p.suite("s", "echo ok", 1)
	for _, option := range [][]string{{"--jobs", "2"}, {"--priority", "1"}, {"--after", "1h"}, {"--at", "23:00"}} {
		a := p.wantRefusal(1, "E_USAGE", slices.Concat([]string{"enqueue", "s"}, option)...)
		if !strings.Contains(a.Errors[0].Message, option[0]) {
			t.Errorf("%s is not named:\n%s", option[0], a.raw)
		}
	}
	p.evalctl(0, "enqueue", "s", "--run-id", "r", "--max-errors", "1", "--budget", "usd=1")
	p.evalctl(0, "jobs", "retry", "r", "--max-errors", "0", "--budget", "usd=2")
	s.stop()
	for _, args := range [][]string{{"enqueue", "s"}, {"wait", "r"}, {"status", "r"}, {"jobs", "list"}} {
		p.wantRefusal(4, "E_JOB_TRANSIENT", args...)
	}
	if w := p.start("evalctl-worker"); w.wait() != 4 {
		t.Error(&w.stderr)
	}
}

func TestFleetWithDeployedConfiguration(t *testing.T) {
	t.Parallel()
	const password = "correct-horse-battery"
	s := startDeployedServer(t, password)
	s.write("fleet.creds", []byte("evalctl:"+password+"\n"))
	ca := "EVALCTL_FLEET_CA=" + s.path("server.pem")
	p := newProject(t).with(ca, "EVALCTL_FLEET=tls://"+s.address, "EVALCTL_FLEET_CREDS="+s.path("fleet.creds"))
	box := newProject(t).with(ca, "EVALCTL_FLEET=tls://evalctl:"+password+"@"+s.address)
	p.suite("s", "", 2)
	p.write("evals/suites/s/suite.json", `{"runner": {"argv": ["sh", "-c", "env; echo ok"], "env_allowlist": ["PATH", "EVALCTL_FLEET"]}}`)

	said := []string{p.evalctl(0, "enqueue", "s", "--run-id", "r").raw}
	said = append(said, box.drain("--log-level", "debug").stderr.String(), p.awaitPasses("r", 2).raw,
		box.evalctl(0, "doctor").raw, box.evalctl(0, "jobs", "list").raw)
	p.evalctl(0, "jobs", "prune", "--older-than", "0", "--yes")
	for message, client := range map[string]*project{
		"refused the credentials": box.with("EVALCTL_FLEET=tls://evalctl:" + password + "x@" + s.address),
		"TLS with the fleet":      box.with("EVALCTL_FLEET_CA="),
		"not the URL":             box.with("EVALCTL_FLEET=tls://evalctl:1/" + password + "@" + s.address),
	} {
		a, w := client.evalctl(1, "jobs", "list"), client.start("evalctl-worker")
		if w.wait() != 1 || !strings.Contains(a.raw, message) || !strings.Contains(w.stderr.String(), message) {
			t.Errorf("want %q:\n%s%s", message, a.raw, &w.stderr)
		}
		said = append(said, a.raw, w.stderr.String())
	}
	for _, dir := range []string{p.dir, box.dir} {
		s.check(filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() {
				data, _ := os.ReadFile(path)
				said = append(said, string(data))
			}
			return err
		}))
	}
	if i := slices.IndexFunc(said, func(text string) bool { return strings.Contains(text, password) }); i >= 0 {
		t.Errorf("the password got out:\n%s", said[i])
	}
	if env := p.read("evals/runs/r/cases/c1/output.txt"); !strings.Contains(env, "EVALCTL_CASE_ID") || strings.Contains(env, "FLEET") {
		t.Errorf("the runner's environment:\n%s", env)
	}
}

func TestFleetWithClientCertificates(t *testing.T) {
	t.Parallel()
	s := startDeployedServer(t, "secret", "tls {", "tls {\n ca_file: \"/etc/nats/server.pem\"\n verify: true")
	p := newProject(t).with("EVALCTL_FLEET=tls://evalctl:secret@"+s.address, "EVALCTL_FLEET_CA="+s.path("server.pem"))
	p.evalctl(0, "jobs", "list", "--fleet-cert", s.path("server.pem"), "--fleet-key", s.path("server.key"))
	if without := p.start("evalctl", "jobs", "list"); without.wait() == 0 {
		t.Error("a client without a certificate was let in")
	}
}
