package main_test

import (
	"regexp"
	"slices"
	"testing"
)

func (p *project) editRunFile(id string, edit func(string) string) {
	p.t.Helper()
	name := "evals/runs/" + id + "/run.json"
	p.write(name, edit(p.read(name)))
}

func (s *natsServer) editRecord(id string, edit func(string) string) {
	s.t.Helper()
	ctx := s.t.Context()
	records, err := connectJetStream(s.t, s.url()).KeyValue(ctx, "evalctl-runs")
	s.check(err)
	entry, err := records.Get(ctx, "run."+id)
	s.check(err)
	_, err = records.PutString(ctx, entry.Key(), edit(string(entry.Value())))
	s.check(err)
}

func toNewerFormat(record string) string {
	return regexp.MustCompile(`"format_version": ?\d+`).ReplaceAllString(record, `"format_version": 99`)
}

func (p *project) wantLatest(id string) {
	p.t.Helper()
	if a := p.evalctl(0, "status", "latest"); a.Data.RunID != id {
		p.t.Fatalf("want latest to be %s: %s", id, a.raw)
	}
}

func (p *project) wantListedAsDead(id, code string) {
	p.t.Helper()
	type run struct {
		RunID  string `json:"run_id"`
		State  string
		Reason struct{ Code string }
	}
	want := run{RunID: id, State: "dead"}
	want.Reason.Code = code
	a := p.evalctl(0, "jobs", "list")
	if !slices.Contains(queueData[struct{ Runs []run }](p.t, a).Runs, want) {
		p.t.Errorf("want %s to be dead with %s: %s", id, code, a.raw)
	}
}

func behaveWithLatest(t *testing.T, s site) {
	s.wantRefusal(1, "E_RUN_NOT_FOUND", "status", "latest")
	s.suite("s", "echo ok", 1)
	// The newest is neither the first nor the last by name.
	s.evalctl(0, "enqueue", "s", "--run-id", "a", "--queue", "other")
	s.evalctl(0, "enqueue", "s", "--run-id", "z", "--queue", "other")
	s.evalctl(0, "enqueue", "s", "--run-id", "m")
	s.wantLatest("m")

	// A change to an older run does not make it the newest.
	s.evalctl(0, "jobs", "cancel", "a")
	s.evalctl(0, "jobs", "retry", "a")
	s.workerBox().drain()
	a := s.evalctl(0, "wait", "latest", "--timeout", testTimeout.String())
	a.want(t, "run m", a.Data.RunID == "m")

	s.evalctl(0, "jobs", "prune", "--older-than", "0", "--yes")
	s.wantLatest("z")
}

func behaveWithNewerLatest(_ *testing.T, s site) {
	s.suite("s", "echo ok", 1)
	s.evalctl(0, "enqueue", "s", "--run-id", "old")
	s.workerBox().drain()
	s.evalctl(0, "enqueue", "s", "--run-id", "new")
	s.editRecord("new", toNewerFormat)
	s.wantRefusal(1, "E_FORMAT_NEWER", "wait", "latest", "--fail-on-fail")
	s.wantRefusal(1, "E_FORMAT_NEWER", "status", "latest")
	s.wantListedAsDead("new", "E_FORMAT_NEWER")
	s.awaitPasses("old", 1)
}

func behaveWithOlderUnreadableRuns(t *testing.T, s site) {
	s.suite("s", "echo ok", 1)
	s.evalctl(0, "enqueue", "s", "--run-id", "future", "--queue", "other")
	s.editRecord("future", toNewerFormat)
	s.evalctl(0, "enqueue", "s", "--run-id", "damaged", "--queue", "other")
	s.editRecord("damaged", func(string) string { return "junk" })
	s.evalctl(0, "enqueue", "s", "--run-id", "r")
	s.workerBox().drain()
	s.wantLatest("r")
	a := s.evalctl(0, "wait", "latest")
	a.want(t, "run r", a.Data.RunID == "r")
	s.wantListedAsDead("future", "E_FORMAT_NEWER")
	s.wantListedAsDead("damaged", "E_RUN_CORRUPT")
}
