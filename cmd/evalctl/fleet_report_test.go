package main_test

import (
	"strings"
	"testing"
)

func TestFleetReportHasTheBudgetInForce(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	s := site{server.box(), server.box, server.editRecord, true}
	s.heldSuite("r", 2, spendOneDollar+"echo ok").release("all")
	s.enqueueAs("r", "--budget", "cost_usd=1")
	s.workerBox().drain("--slots", "1")
	s.wantStopped(1)

	s.evalctl(0, "jobs", "retry", "r", "--budget", "cost_usd=5", "--budget", "gpu_hours=7")
	s.workerBox().drain()
	s.awaitPasses("r", 2)
	report := s.evalctl(0, "report", "r").raw
	for _, want := range []string{`"limits":{"budget":{"cost_usd":5,"gpu_hours":7}}`, `no trial reported \"gpu_hours\"`} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %s: %s", want, report)
		}
	}
}
