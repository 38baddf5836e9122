package fleet

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
	"evalctl/jobs/fleet/internal/remote"
)

func TestUnreadableRecordIsLeftAlone(t *testing.T) {
	t.Parallel()
	for content, c := range map[string]struct {
		event string
		code  diag.Code
	}{
		`{"format_version": 99, "round": "other"}`: {"job.skip", diag.FormatNewer},
		`junk`: {"worker.warning", diag.RunCorrupt},
	} {
		t.Run(c.event, func(t *testing.T) {
			g := newRig(t)
			g.orphanAge = 0
			r := g.enqueue("r", "t")
			_, err := g.keyValue(runsBucket).PutString(g.ctx, recordKey("r"), content)
			check(t, err)
			if log := g.drain(); log.count(c.event) != 1 {
				t.Error(log)
			}
			g.wantMessages(3)
			wantCode(t, g.Cancel(g.ctx, "r"), c.code)
			_, err = g.Prune(g.ctx, jobs.PruneOptions{Unfinished: true, Delete: true})
			_, snapshotErr := g.statSnapshot(g.ctx, r.Snapshot)
			check(t, err, snapshotErr)
			g.resultsOf(r)
			if report := fmt.Sprint(g.Doctor(g.ctx)); !strings.Contains(report, "cannot be read: 1") {
				t.Error(report)
			}
		})
	}
}

func TestNewerMessageIsLeftInTheQueue(t *testing.T) {
	g := newRig(t)
	r := g.enqueue("r", "t")
	_, err := g.js.Publish(g.ctx, r.subject("new"), []byte(`{"format_version": 99, "trial": "other"}`))
	check(t, err)
	g.enqueue("after", "t")
	if log := g.drain(); log.count("job.skip") != 1 {
		t.Error(log)
	}
	g.wantMessages(1)
}

// fillServer stores what stands for the chunks of r's results. The small ones fill the last gap.
func (g *rig) fillServer(r *record) {
	g.t.Helper()
	for _, size := range []int{200 << 10, 1 << 10, 1} {
		var err error
		for err == nil {
			_, err = g.js.Publish(g.ctx, chunkSubject(filesPrefix+r.Instance, "result"), make([]byte, size))
		}
		wantCode(g.t, g.explain(err), diag.Storage)
	}
}

func TestRunThatFillsTheServerCanBePruned(t *testing.T) {
	g := newRigOn(t, &server.Options{JetStream: true, JetStreamMaxStore: 1 << 20, JetStreamMaxMemory: 1 << 20})
	g.fillServer(g.enqueue("r", "t"))
	// The last chunk took the server far past its limit, so the messages do not make enough room.
	wantCode(t, g.Cancel(g.ctx, "r"), diag.Storage)
	g.wantState("r", jobs.Interrupted)
	pruned, err := g.Prune(g.ctx, jobs.PruneOptions{Unfinished: true, Delete: true})
	if err != nil || len(pruned) != 1 {
		t.Fatalf("pruned %v: %v", pruned, err)
	}
	g.enqueue("next", "t")
}

func TestPruneOnFullServer(t *testing.T) {
	g := newRigOn(t, &server.Options{JetStream: true, JetStreamMaxStore: 1 << 20, JetStreamMaxMemory: 1 << 20})
	r := g.enqueue("large", "t")
	g.enqueue("small", "t")
	g.drain()
	g.fillServer(r)
	late, err := Connect(g.ctx, g.options)
	check(t, err)
	defer late.Close()
	if pruned, err := late.Prune(g.ctx, jobs.PruneOptions{Delete: true}); err != nil || len(pruned) != 2 {
		t.Fatalf("pruned %v: %v", pruned, err)
	}
	g.enqueue("next", "t")
	g.drain()
	g.wantState("next", jobs.Completed)
}

// beforePublish calls do before each write of a key, such as a run's record.
type beforePublish struct {
	jetstream.JetStream
	do func()
}

func (js beforePublish) Publish(
	ctx context.Context, subject string, data []byte, o ...jetstream.PublishOpt,
) (*jetstream.PubAck, error) {
	js.do()
	return js.JetStream.Publish(ctx, subject, data, o...)
}

func TestSnapshotPrunedDuringEnqueueIsStoredAgain(t *testing.T) {
	g := newRig(t)
	digest := g.enqueue("old", "t").Snapshot
	g.js = beforePublish{g.js, func() { check(t, g.shared.snapshots.Delete(g.ctx, digest)) }}
	g.enqueue("r", "t")
	g.drain()
	g.wantState("r", jobs.Completed)
}

// truncator empties a file whenever it is written to.
type truncator string

func (path truncator) Write(p []byte) (int, error) { return len(p), os.Truncate(string(path), 0) }

func TestFileThatShrinksIsNoEndAndNoOutage(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise)
	path := fileWith(t, noise)
	err := pack(truncator(path), filepath.Dir(path))
	wantCode(t, err, diag.Storage)
	if remote.Is(err) || !strings.Contains(err.Error(), "shrank") {
		t.Error(err)
	}
}
