package main_test

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"evalctl/jobs"
)

func TestWorkerLogHasTheDocumentedFields(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.enqueueAs("s")
	w := p.drain("--log-level", "debug")
	documented := map[string]string{}
	for _, e := range jobs.Events() {
		documented[e.Name] = strings.TrimSuffix("time, level, message, event, worker, "+e.Fields, ", ")
	}
	var events []string
	for text := range strings.Lines(w.stderr.String()) {
		var fields map[string]json.RawMessage
		orFatal(t, json.Unmarshal([]byte(text), &fields))
		line := parseLog(text)[0]
		events = append(events, line.Event)
		always, _, _ := strings.Cut(documented[line.Event], ";")
		names := strings.Split(always, ", ")
		if len(fields) != len(names) || slices.ContainsFunc(names, func(name string) bool { return fields[name] == nil }) {
			t.Errorf("want the fields %q in %s", names, text)
		}
		if _, err := time.Parse("2006-01-02T15:04:05.000Z", line.Time); err != nil {
			t.Error(err)
		}
	}
	if got, want := strings.Join(events, " "), "worker.start job.claim run.start trial.start trial.finish run.finish job.finish worker.stop"; got != want {
		t.Errorf("the events are %q, want %q", got, want)
	}
	if quiet := p.with("EVALCTL_LOG_LEVEL=warn").drain(); quiet.stderr.String() != "" {
		t.Errorf("at level warn:\n%s", &quiet.stderr)
	}
}

func TestLogsFollowAcrossACrash(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.heldSuite("s", 2, "echo ok")
	p.enqueueAs("s")
	following := p.start("evalctl", "logs", "s", "--follow")
	s.release("c1")
	w := p.worker("--slots", "1")
	eventually(t, "the second trial is seen to start", func() bool { return strings.Count(following.stdout.String(), `"trial.start"`) == 2 })
	w.kill()
	s.release("all")
	p.drain()
	following.wantCleanExit()
	if got, want := following.stdout.String(), p.read("evals/runs/s/events.jsonl"); got != want || !strings.Contains(got, `"run.finish"`) {
		t.Errorf("followed:\n%s\nstored:\n%s", got, want)
	}
}

func TestJobsListPaginates(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 2)
	for _, id := range []string{"a", "b", "c"} {
		p.evalctl(0, "enqueue", "s", "--run-id", id, "--queue", id)
	}
	w := p.worker("--queue", "b")
	name := w.awaitEvent("job.finish", 1)[0].Worker
	if a := p.evalctl(0, "jobs", "list", "--limit", "2"); !regexp.MustCompile(`"next_cursor": ?"b"`).MatchString(a.raw) || !a.warns("W_NO_WORKER") {
		t.Errorf("the first page: %s", a.raw)
	}
	p.evalctl(0, "enqueue", "s", "--run-id", "d")
	for args, want := range map[string]string{"--limit 2 --cursor b": "a", "--state queued": "d c a", "--queue b": "b"} {
		if got := p.listedRuns(strings.Fields("jobs list " + args)...); got != want {
			t.Errorf("jobs list %s gave %q, want %q", args, got, want)
		}
	}
	table := p.start("evalctl", "jobs", "list")
	table.wantCleanExit()
	for _, row := range []string{`b +s +completed +2/2 +b `, `a +s +queued +0/2 +a `, regexp.QuoteMeta(name) + ` +b `} {
		if !regexp.MustCompile("(?m)^" + row).MatchString(table.stdout.String()) {
			t.Errorf("no row %q in:\n%s", row, &table.stdout)
		}
	}
	w.kill()
	if a := p.evalctl(0, "jobs", "list"); strings.Contains(a.raw, name) {
		t.Errorf("a dead worker is listed: %s", a.raw)
	}
}

func TestDoctorGivesRemedies(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	wantRemedy := func(component, remedy string) {
		t.Helper()
		a := p.evalctl(0, "doctor", "--component", component)
		data := queueData[struct {
			Healthy bool
			Checks  []jobs.Diagnosis
		}](t, a)
		if len(data.Checks) != 1 || data.Healthy != (remedy == "") || !strings.Contains(data.Checks[0].Remedy, remedy) {
			t.Errorf("want the remedy %q: %s", remedy, a.raw)
		}
	}
	for _, component := range []string{"permissions", "workers", "dead-jobs"} {
		wantRemedy(component, "")
	}
	p.evalctl(0, "doctor")
	if pathExists(p.path("evals")) {
		t.Error("doctor made the state directory")
	}
	p.wantRefusal(1, "E_UNKNOWN_COMPONENT", "doctor", "--component", "dsk")

	p.suite("s", "echo ok", 1)
	p.runnerKey("s", `"env_required": ["ABSENT"]`)
	p.enqueueAs("s", "--queue", "gpu")
	wantRemedy("workers", "--queue gpu")
	p.drain("--queue", "gpu")
	wantRemedy("dead-jobs", "evalctl jobs retry s")
	orFatal(t, os.Chmod(p.path("evals/spool"), 0o777))
	wantRemedy("permissions", "chmod o-w")
}

func TestWorkerNotifiesSystemdWhenReady(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	// A socket's path must be short, and the test's own directory has a long one.
	socket := filepath.Join(buildRoot, "notify")
	conn, err := net.ListenPacket("unixgram", socket)
	orFatal(t, err)
	defer func() { orFatal(t, errors.Join(conn.Close(), os.Remove(socket))) }()
	orFatal(t, conn.SetDeadline(time.Now().Add(testTimeout)))
	p.with("NOTIFY_SOCKET=" + socket).worker()
	notice := make([]byte, 64)
	n, _, err := conn.ReadFrom(notice)
	if string(notice[:n]) != "READY=1" || len(p.spoolFiles("workers/*")) != 1 {
		t.Errorf("the notice is %q (%v), and the workers are %q", notice[:n], err, p.spoolFiles("workers/*"))
	}
}

func TestWorkerExitsOnBadConfiguration(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("file", "")
	for args, want := range map[string]string{
		"--slots 0": "E_USAGE", "--queue ../x": "E_USAGE", "--min-free-disk lots": "E_USAGE", "extra": "E_USAGE",
		"--metrics-file absent/m.prom": "E_STORAGE", "--work-dir file": "E_STORAGE", "--state-dir file": "E_STORAGE",
	} {
		w := p.start("evalctl-worker", strings.Fields(args)...)
		if exit := w.wait(); exit == 0 || !strings.Contains(w.stderr.String(), want) {
			t.Errorf("%s: exit %d, want %s:\n%s", args, exit, want, &w.stderr)
		}
	}
}

func TestMinFreeDisk(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.enqueueAs("s")
	w := p.worker("--min-free-disk", "9000T")
	w.awaitEvent("worker.pause", 1)
	w.stopWorker()
	p.wantState("s", "queued", 0)
}

func TestWorkerWarnsOnceOfScratchSpaceThatItCannotRemove(t *testing.T) {
	t.Parallel()
	needRoot(t)
	p := newProject(t)
	left := filepath.Join(p.workDir, "evalctl-trial-left")
	orFatal(t, os.MkdirAll(left+"/of-root", 0o755))
	for _, dir := range []string{filepath.Dir(p.dir), p.dir, p.workDir} {
		orFatal(t, os.Chmod(dir, 0o777))
	}
	cmd := p.command("evalctl-worker", "--drain")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	w := startProcess(t, cmd)
	w.wantCleanExit()
	if warnings := w.logged("worker.warning"); len(warnings) != 1 || !strings.Contains(warnings[0].Error, left) {
		t.Errorf("the log is:\n%s", &w.stderr)
	}
}
