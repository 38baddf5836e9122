package main_test

import (
	"crypto/rand"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// tcpProxy is a slow or broken link to a server.
type tcpProxy struct {
	t        *testing.T
	listener net.Listener
	target   string
	// bytesPerSecond is the rate of each direction of each connection. 0 is no limit.
	bytesPerSecond int
	// dropping sends all traffic to dropped instead.
	dropping atomic.Bool
	dropped  syncBuffer
}

func startProxy(t *testing.T, s *natsServer, bytesPerSecond int) *tcpProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	orFatal(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &tcpProxy{t: t, listener: listener, target: s.address, bytesPerSecond: bytesPerSecond}
	go p.serve()
	return p
}

func (p *tcpProxy) serve() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		upstream, err := net.Dial("tcp", p.target)
		if err != nil {
			_ = client.Close()
			continue
		}
		go p.forward(upstream, client)
		go p.forward(client, upstream)
	}
}

func (p *tcpProxy) forward(to, from net.Conn) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if p.dropping.Load() {
			_, _ = p.dropped.Write(buffer[:n])
			continue
		}
		if p.bytesPerSecond > 0 {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(p.bytesPerSecond))
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// box returns a machine that reaches the fleet through the proxy.
func (p *tcpProxy) box() *project {
	return newProject(p.t).with("EVALCTL_FLEET=nats://" + p.listener.Addr().String())
}

// startWait starts a wait for a run that no worker serves, and returns once that wait has begun.
func (p *project) startWait(args ...string) *process {
	p.t.Helper()
	waiting := p.start("evalctl", append([]string{"wait"}, args...)...)
	if !pollUntil(func() bool { return strings.Contains(waiting.stderr.String(), "W_NO_WORKER") }) {
		p.t.Fatalf("the wait did not begin:\n%s", &waiting.stderr)
	}
	return waiting
}

// writeFixtureSuite writes a suite of one case. Its workspace holds the file "big", which cannot be
// compressed, and whose content is returned.
func (p *project) writeFixtureSuite(name, script string, size int) string {
	p.t.Helper()
	noise := make([]byte, size)
	_, _ = rand.Read(noise) // it cannot fail
	p.suite(name, script, 0)
	dir := "evals/suites/" + name
	p.write(dir+"/cases.jsonl", `{"id": "c1", "task": "t", "workspace": "w", "expect": {"text_contains": "ok"}}`)
	p.write(dir+"/w/big", string(noise))
	return string(noise)
}

// A request that the server never saw must not use up the whole of --timeout.
func TestFleetWaitOutlastsRequestLostInRestart(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	link := startProxy(t, s, 0)
	p := link.box()
	p.suite("r", "echo ok", 1)
	p.enqueueAs("r")
	waiting := p.startWait("r", "--timeout", "60s")

	link.dropping.Store(true)
	eventually(t, "a request is lost", func() bool { return strings.Contains(link.dropped.String(), "PUB $JS.API.") })
	s.stop()
	link.dropping.Store(false)
	s.start()
	s.box().drain()
	waiting.wantCleanExit()
}

// On this link an object of slowSize takes longer than the NATS client's default timeout of 5 s.
const (
	slowRate = 256 << 10
	slowSize = 6 * slowRate
)

func TestFleetFixtureCrossesSlowLink(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	link := startProxy(t, s, slowRate)
	p := link.box()
	p.writeFixtureSuite("r", `cmp big "$PROJECT/evals/suites/r/w/big" && echo ok`, slowSize)
	p.enqueueAs("r")
	link.box().drain()
	s.box().awaitPasses("r", 1)
}

func TestFleetResultCrossesSlowLink(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	link := startProxy(t, s, slowRate)
	p := link.box()
	noise := make([]byte, slowSize)
	_, _ = rand.Read(noise) // it cannot fail
	p.write("big", string(noise))
	// Diffs leave out .git, so the result holds the file once.
	suite := p.heldSuite("r", 1, `mkdir .git && cp "$PROJECT/big" .git && echo ok`)
	suite.release("all")
	p.enqueueAs("r", "--keep-workspace")
	// The lease is shorter than the upload, so its renewals must get through meanwhile.
	w := link.box().drain("--fleet-lease", "3s")
	p.awaitPasses("r", 1)
	suite.wantStarts("c1")
	if p.read("evals/runs/r/cases/c1/workspace/.git/big") != string(noise) {
		t.Error("the workspace did not arrive as it was")
	}
	if len(w.logged("worker.warning")) > 0 {
		t.Errorf("the worker saw a fault:\n%s", &w.stderr)
	}
}
