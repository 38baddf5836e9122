package main_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// serverLimit is a setting of the server that may keep a fleet from working.
type serverLimit struct {
	config  string
	setting string
	// reason is what the server or its client says when the limit is reached.
	reason string
}

func accountLimit(setting, value, reason string) serverLimit {
	config := "accounts { A { jetstream { " + setting + ": " + value + " }, users: [{user: u, password: p}] } }\n" +
		"no_auth_user: u"
	return serverLimit{config, setting, reason}
}

// evalctl runs a verb, which must either succeed or explain the limit. It reports whether it succeeded.
func (l serverLimit) evalctl(t *testing.T, p *project, args ...string) bool {
	t.Helper()
	proc := p.start("evalctl", append([]string{"--json"}, args...)...)
	a := proc.answer(proc.wait())
	if a.OK {
		return true
	}
	e := a.Errors[0]
	if e.Code == "E_JOB_TRANSIENT" || !strings.Contains(e.Message, l.reason) || !strings.Contains(e.Hint, l.setting) {
		t.Errorf("%v: want a lasting error with %q, and %s in its hint: %s", args, l.reason, l.setting, a.raw)
	}
	return false
}

// drain is evalctl for a worker. It serves two queues, and so needs two consumers.
func (l serverLimit) drain(t *testing.T, p *project) bool {
	t.Helper()
	w := p.start("evalctl-worker", "--drain", "--queue", "default", "--queue", "other")
	exit := w.wait()
	if exit == 0 {
		return true
	}
	log := w.stderr.String()
	if exit == 4 || !strings.Contains(log, l.reason) || !strings.Contains(log, l.setting) {
		t.Errorf("the worker exited %d; want a lasting error with %q and %s:\n%s", exit, l.reason, l.setting, log)
	}
	return false
}

func TestFleetExplainsServerLimits(t *testing.T) {
	t.Parallel()
	const tooManyStreams = "maximum number of streams reached"
	for name, limit := range map[string]serverLimit{
		"streams for no fleet": accountLimit("max_streams", "2", tooManyStreams),
		"streams for no run":   accountLimit("max_streams", "5", tooManyStreams),
		"consumers":            accountLimit("max_consumers", "1", "maximum consumers limit reached"),
		"max bytes required":   accountLimit("max_bytes_required", "true", "max bytes"),
		"tiny payload":         {"max_payload: 256", "max_payload", "maximum payload exceeded"},
		"small payload":        {"max_payload: 1KB", "max_payload", "maximum payload exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startServer(t, limit.config)
			p := s.box()
			p.writeFixtureSuite("s", "echo ok", 64<<10)
			queued := limit.evalctl(t, p, "enqueue", "s", "--run-id", "r")
			served := limit.drain(t, s.box())
			limit.evalctl(t, p, "jobs", "list")
			if queued && served {
				limit.evalctl(t, p, "wait", "r", "--fail-on-fail", "--timeout", testTimeout.String())
			}
		})
	}
}

func TestFleetCancelsARunOnAFullAccount(t *testing.T) {
	t.Parallel()
	s := startServer(t, accountLimit("max_file", "1MB", "").config)
	p := s.box()
	p.suite("r", "echo ok", 50)
	p.enqueueAs("r")
	js := connectJetStream(t, s.url())
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "filler", Subjects: []string{"filler"}})
	orFatal(t, err)
	for _, size := range []int{100 << 10, 1 << 10, 1} {
		var err error
		for err == nil {
			_, err = js.Publish(t.Context(), "filler", make([]byte, size))
		}
	}
	p.wantRefusal(3, "E_STORAGE", "enqueue", "r", "--run-id", "more")
	p.evalctl(0, "jobs", "cancel", "r")
	p.wantState("r", "canceled", 0)
}

func TestFleetSendsFilesLargerThanMaxPayload(t *testing.T) {
	t.Parallel()
	s := startServer(t, "max_payload: 16KB")
	p := s.box()
	fixture := p.writeFixtureSuite("r", "echo ok", 256<<10)
	p.enqueueAs("r", "--keep-workspace")
	s.box().drain()
	p.awaitPasses("r", 1)
	if p.read("evals/runs/r/cases/c1/workspace/big") != fixture {
		t.Error("the workspace did not arrive as it was")
	}
}

func TestFleetDoctorWarnsOfNearlyFullDeployedServer(t *testing.T) {
	t.Parallel()
	const capacity = 4 << 20
	s := startDeployedServer(t, "secret", "200GB", "4MB")
	url := "tls://evalctl:secret@" + s.address
	p := newProject(t).with("EVALCTL_FLEET="+url, "EVALCTL_FLEET_CA="+s.path("server.pem"))
	js := connectJetStream(t, url, nats.RootCAs(s.path("server.pem")))
	config := jetstream.StreamConfig{Name: "filler", Subjects: []string{"evalctl.filler"}}
	filler, err := js.CreateStream(t.Context(), config)
	orFatal(t, err)
	fillTo := func(percent uint64) {
		for filler.CachedInfo().State.Bytes < capacity*percent/100 {
			_, err := js.Publish(t.Context(), "evalctl.filler", make([]byte, capacity/100))
			orFatal(t, err)
			_, err = filler.Info(t.Context())
			orFatal(t, err)
		}
	}
	fillTo(50)
	p.wantNoDoctorWarning("fleet")
	fillTo(92)
	p.wantDoctorWarning("fleet", "92% of the account's limit", "evalctl jobs prune")
}
