package main_test

import (
	"testing"
	"time"
)

// deployedBoxes starts a server with TLS and a sync for every write, and returns a maker of boxes.
func deployedBoxes(b *testing.B) func() *project {
	s := startDeployedServer(b, "secret")
	return func() *project {
		return newProject(b).with("EVALCTL_FLEET=tls://evalctl:secret@"+s.address, "EVALCTL_FLEET_CA="+s.path("server.pem"))
	}
}

// stopwatch sums the seconds of named steps.
type stopwatch map[string]float64

func (w stopwatch) time(name string, step func()) {
	start := time.Now()
	step()
	w[name] += time.Since(start).Seconds()
}

func (w stopwatch) report(b *testing.B) {
	for name, seconds := range w {
		b.ReportMetric(seconds/float64(b.N), "s/"+name)
	}
}

// BenchmarkFleetSpeedup times 16 trials of a runner that sleeps for 2 s, from enqueue to the
// assembled run, on one worker and on four. Each has one slot.
func BenchmarkFleetSpeedup(b *testing.B) {
	box, watch := deployedBoxes(b), stopwatch{}
	p := box()
	p.suite("s", "sleep 2; echo ok", 16)
	for _, queue := range []string{"one", "four", "four", "four", "four"} {
		box().worker("--slots", "1", "--queue", queue)
	}
	for b.Loop() {
		for _, queue := range []string{"one", "four"} {
			watch.time(queue, func() { p.evalctl(0, "enqueue", "s", "--queue", queue, "--wait", "--fail-on-fail") })
		}
	}
	watch.report(b)
	b.ReportMetric(watch["one"]/watch["four"], "speedup")
}

// BenchmarkFleetOverhead times the steps of 500 cases with 5 repeats that themselves take no time.
func BenchmarkFleetOverhead(b *testing.B) {
	box, watch := deployedBoxes(b), stopwatch{}
	p := box()
	p.suite("s", "echo ok", 500)
	for b.Loop() {
		watch.time("enqueue", func() { p.evalctl(0, "enqueue", "s", "--repeat", "5") })
		watch.time("execute", func() { box().drain("--slots", "4") })
		watch.time("assemble", func() { p.evalctl(0, "wait", "latest", "--fail-on-fail") })
	}
	watch.report(b)
}
