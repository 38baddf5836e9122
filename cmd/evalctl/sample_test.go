package main_test

import (
	"os"
	"testing"
)

func TestSampleThroughTheSpoolAndInTheForeground(t *testing.T) {
	t.Parallel()
	p := newCoreProject(t)
	p.evalctl(0, "init")
	here := p.evalctl(0, "run", "demo")
	if got := here.Data.Run.StatusCounts; got != (counts{Pass: 4, Fail: 2}) {
		t.Fatalf("the sample gave %+v", got)
	}

	queued := p.evalctl(0, "enqueue", "demo")
	if queued.Data.State != "queued" || !queued.warns("W_NO_WORKER") {
		t.Fatalf("enqueue: %s", queued.raw)
	}
	if err := os.RemoveAll(p.path("evals/suites")); err != nil {
		t.Fatal(err)
	}
	if n := len(p.drain().logged("trial.finish")); n != 6 {
		t.Errorf("the worker logged %d finished trials, want 6", n)
	}
	if report := p.evalctl(6, "report", queued.Data.RunID, "--fail-on-fail"); report.Data.ReportHash != here.Data.ReportHash {
		t.Errorf("the worker's run has hash %s, and the foreground's %s", report.Data.ReportHash, here.Data.ReportHash)
	}
}
