package main_test

import (
	"os"
	"syscall"
	"testing"
)

func TestShutdownLetsRunningTrialsFinish(t *testing.T) {
	t.Parallel()
	p := newCoreProject(t)
	slow, s := p.heldSuite("slow", 1, "echo ok"), p.heldSuite("s", 3, "echo ok")
	p.enqueueAs("slow")
	p.enqueueAs("s")
	w := p.worker("--slots", "2", "--grace", "1h")
	slow.awaitStarts(1)
	s.awaitStarts(1)
	w.signal(syscall.SIGTERM)
	w.awaitEvent("worker.shutdown", 1)

	// A job goes back when its own trials have ended, whatever else the worker waits for.
	s.release("all")
	w.awaitEvent("job.release", 1)
	p.wantState("s", "queued", 1)
	slow.release("all")
	w.wantCleanExit()
	p.wantState("slow", "completed", 1)
	s.wantStarts("c1")
	p.wantNoLeftovers()

	if recovered := p.drain().logged("job.recover"); len(recovered) > 0 {
		t.Errorf("a shutdown counted as a crash: %+v", recovered)
	}
	s.wantStarts("c1 c2 c3")
}

func TestShutdownCutsOffWithoutAVerdict(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		grace string
		stop  func(w *process, s heldSuite)
	}{
		"grace ends": {"0.1", func(w *process, _ heldSuite) { w.signal(syscall.SIGINT) }},
		"second signal": {"1h", func(w *process, _ heldSuite) {
			w.signal(syscall.SIGTERM)
			w.awaitEvent("worker.shutdown", 1)
			w.signal(syscall.SIGTERM)
		}},
		"runner is signaled first": {"1h", func(w *process, s heldSuite) {
			orFatal(w.t, syscall.Kill(s.pid("c1"), syscall.SIGTERM))
			w.signal(syscall.SIGTERM)
		}},
		"runner errors meanwhile": {"1h", func(w *process, s heldSuite) {
			w.signal(syscall.SIGTERM)
			w.awaitEvent("worker.shutdown", 1)
			s.release("c1")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			s := p.heldSuite("s", 2, "exit 1")
			p.enqueueAs("s")
			w := p.worker("--slots", "1", "--grace", c.grace)
			s.awaitStarts(1)
			c.stop(w, s)
			w.wantCleanExit()
			s.awaitRunnerGone("c1")
			s.wantStarts("c1")
			p.wantState("s", "queued", 0)
			p.wantNoLeftovers()
		})
	}
}

func TestShutdownIsNotCausedByALostLogReader(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.enqueueAs("s")
	reader, writer, err := os.Pipe()
	orFatal(t, err)
	orFatal(t, reader.Close())
	defer writer.Close()
	worker := p.command("evalctl-worker", "--drain")
	worker.Stderr = writer
	orFatal(t, worker.Run())
	p.wantState("s", "completed", 1)
}
