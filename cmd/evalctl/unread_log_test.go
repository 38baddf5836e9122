package main_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// workerWithFullPipe starts a worker whose stderr is a pipe that is full of empty lines already.
func (p *project) workerWithFullPipe(args ...string) (worker *process, readEnd *os.File) {
	p.t.Helper()
	readEnd, writeEnd, err := os.Pipe()
	orFatal(p.t, err)
	p.t.Cleanup(func() { readEnd.Close() })
	defer writeEnd.Close()
	orFatal(p.t, writeEnd.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
	if _, err := writeEnd.WriteString(strings.Repeat("\n", 2<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatalf("the pipe did not fill: %v", err)
	}
	cmd := p.command("evalctl-worker", args...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `exec "$@" 2>&3 3>&-`, "sh"}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{writeEnd}
	return startProcess(p.t, cmd), readEnd
}

func TestWorkerGoesOnWhenNobodyReadsItsLog(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 3)
	held := p.heldSuite("held", 1, "echo ok")
	w, _ := p.workerWithFullPipe()

	p.wantCounts(counts{Pass: 3}, "enqueue", "s", "--run-id", "s", "--wait")
	if log := p.read("evals/runs/s/events.jsonl"); strings.Count(log, `"trial.finish"`) != 3 {
		t.Errorf("the run's own log:\n%s", log)
	}
	p.enqueueAs("held")
	held.awaitStarts(1)
	p.evalctl(0, "jobs", "cancel", "held")
	held.awaitRunnerGone("c1")
	w.stopWorker()
}

func TestDrainedWorkerWaitsForALateReader(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 3)
	p.enqueueAs("s")
	w, pipe := p.workerWithFullPipe("--drain")
	p.evalctl(0, "wait", "s")
	log, err := io.ReadAll(pipe)
	orFatal(t, err)
	w.wantCleanExit()
	if lines := parseLog(string(log)); len(lines) != 10 || lines[9].Event != "worker.stop" {
		t.Errorf("the log is:\n%s", strings.TrimSpace(string(log)))
	}
}

func TestWorkerOutlivesTheReaderOfItsLog(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 3)
	w, pipe := p.workerWithFullPipe("--metrics-file", "m.prom")
	orFatal(t, pipe.Close())
	p.wantCounts(counts{Pass: 3}, "enqueue", "s", "--wait")
	eventually(t, "the metrics count the dropped lines", func() bool {
		return strings.Contains(p.read("m.prom"), "\nevalctl_log_lines_dropped_total 9\n")
	})
	w.stopWorker()
}
