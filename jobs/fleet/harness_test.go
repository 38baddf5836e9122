package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs"
)

// testTimeout bounds every wait. It is no claim about speed.
const testTimeout = time.Minute

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code diag.Code) {
	t.Helper()
	if !diag.Is(err, code) {
		t.Fatalf("got %+v, want %s", diag.First(err), code)
	}
}

// serve starts a server on loopback, and returns its URL.
func serve(t *testing.T, o *server.Options) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a NATS server")
	}
	o.Host, o.Port, o.StoreDir = "127.0.0.1", server.RANDOM_PORT, t.TempDir()
	o.NoLog, o.NoSigs = true, true
	s, err := server.NewServer(o)
	check(t, err)
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	s.Start()
	if !s.ReadyForConnections(testTimeout) {
		t.Fatal("the server did not start")
	}
	return s.ClientURL()
}

// rig is a fleet with one worker's cache. Its runs are of @noop, so their trials fail at once.
type rig struct {
	*Fleet
	t       *testing.T
	ctx     context.Context
	options Options
	cache   jobs.Store
}

func newRig(t *testing.T) *rig { return newRigOn(t, &server.Options{JetStream: true}) }

func newRigOn(t *testing.T, o *server.Options) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	g := &rig{t: t, ctx: ctx, options: Options{URL: serve(t, o)}, cache: jobs.Store{Dir: t.TempDir()}}
	var err error
	g.Fleet, err = Connect(ctx, g.options)
	check(t, err)
	t.Cleanup(g.Close)
	return g
}

// request asks for a run of three cases. The snapshot depends only on the task.
func (g *rig) request(id, task string) jobs.Request {
	dir := filepath.Join(g.t.TempDir(), "suite")
	var cases []byte
	for n := range 3 {
		cases = fmt.Appendf(cases, `{"id": "c%d", "task": %q, "expect": {"text_contains": "ok"}}`+"\n", n, task)
	}
	check(g.t, os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "cases.jsonl"), cases, 0o644),
		os.WriteFile(filepath.Join(dir, "suite.json"), []byte(`{"runner": {"argv": ["true"]}}`), 0o644))
	return jobs.Request{Suite: dir, RunID: id, Consent: "test", Parameters: artifacts.Parameters{Runner: "@noop"}}
}

func (g *rig) enqueue(id, task string) *record {
	g.t.Helper()
	_, _, err := g.Enqueue(g.ctx, g.request(id, task), jobs.Placement{})
	r, findErr := g.readRecord(g.ctx, id)
	check(g.t, err, findErr)
	return r
}

// workerLog is safe for concurrent use.
type workerLog struct {
	mu sync.Mutex
	bytes.Buffer
}

func (l *workerLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Buffer.Write(p)
}

func (l *workerLog) count(event string) int { return strings.Count(l.String(), `"event":"`+event+`"`) }

func (g *rig) drain() *workerLog {
	g.t.Helper()
	log := &workerLog{}
	err := Work(g.ctx, g.options, g.cache, jobs.WorkerOptions{Drain: true, Slots: 2, Log: log, WorkDir: g.t.TempDir()})
	check(g.t, err, g.ctx.Err())
	return log
}

func (g *rig) wait(id string) (jobs.Outcome, error) {
	return g.Wait(g.ctx, id, jobs.Store{Dir: g.t.TempDir()}, jobs.WaitOptions{})
}

func (g *rig) wantState(id string, want jobs.State) {
	g.t.Helper()
	if status, err := g.Status(g.ctx, id); err != nil || status.State != want {
		g.t.Fatalf("got %+v (%v, %v), want %s", status, status.Reason, err, want)
	}
}

func (g *rig) wantMessages(want uint64) {
	g.t.Helper()
	info, err := g.streamInfo(g.ctx, workStream)
	check(g.t, err)
	if info.State.Msgs != want {
		g.t.Fatalf("%d messages are queued, want %d", info.State.Msgs, want)
	}
}

func (g *rig) resultsOf(r *record) *resultStore {
	g.t.Helper()
	store, err := g.openResults(g.ctx, r)
	check(g.t, err)
	return store
}

// finalResult reads the committed result of a trial.
func (g *rig) finalResult(r *record, trial string) result {
	g.t.Helper()
	stored, err := g.resultsOf(r).final.get(g.ctx, trial)
	check(g.t, err)
	final, err := parseResult(stored)
	check(g.t, err)
	return final
}

// keyValue opens a bucket with the library's client, as an operator's tools would.
func (g *rig) keyValue(name string) jetstream.KeyValue {
	g.t.Helper()
	kv, err := g.js.KeyValue(g.ctx, name)
	check(g.t, err)
	return kv
}

// objectStore opens a bucket with the library's client, as an operator's tools would.
func (g *rig) objectStore(name string) jetstream.ObjectStore {
	g.t.Helper()
	store, err := g.js.ObjectStore(g.ctx, name)
	check(g.t, err)
	return store
}

func chunkSubject(bucket, id string) string { return "$O." + bucket + ".C." + id }
