package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/engine"
	"evalctl/jobs/internal/spec"
)

// result is a committed attempt at a trial.
type result struct {
	// Trial counts from 0, through all cases before any repeat.
	Trial   int              `json:"trial"`
	Attempt int              `json:"attempt"`
	Status  artifacts.Status `json:"status"`
	// Object is the attempt's directory, among the run's files.
	Object string `json:"object"`
	// Log holds its lines for the run's events.jsonl.
	Log string `json:"log"`
	// Metrics are the runner's. If they are nil, and not just empty, they are only in Object.
	Metrics map[string]float64 `json:"metrics,omitzero"`
}

func parseResult(stored entry) (result, error) {
	var r result
	if err := json.Unmarshal(stored.value, &r); err != nil {
		return result{}, lost("a result", err)
	}
	return r, nil
}

// resultStore holds one run's results. The final ones have a bucket to themselves, which makes them
// quick to count, and leaves a worker that outlives the run nowhere to write.
type resultStore struct {
	instance string
	final    *bucket
	retried  *bucket // shared with other runs
}

func (f *Fleet) openResults(ctx context.Context, r *record) (*resultStore, error) {
	final, err := f.openBucket(ctx, resultsPrefix+r.Instance)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, lost("run "+r.RunID, errors.New("its results are gone"))
	}
	if f.clustered && diag.Is(err, diag.JobTransient) {
		named := diag.JobTransient.Errorf("run %s: %s", r.RunID, diag.First(err).Message).
			Hintf("start the cluster's servers that are down: a run that an earlier evalctl queued may be on only one")
		return nil, engine.WithCause(named, err)
	}
	if err != nil {
		return nil, err
	}
	if final.replicas() < min(clusterReplicas, f.shared.runs.replicas()) {
		// An earlier evalctl queued it. If the cluster refuses, it works as before, and doctor tells.
		_ = f.addReplicasTo(ctx, objectStream(filesPrefix+r.Instance), kvStream(final.name))
	}
	return &resultStore{instance: r.Instance, final: final, retried: f.shared.claims}, nil
}

func (s *resultStore) retriedKey(trial, attempt int) string {
	return fmt.Sprintf("%s.%d.%d", s.instance, trial, attempt)
}

// isFinished reports whether a trial has its final result.
func (s *resultStore) isFinished(ctx context.Context, trial int) (bool, error) {
	stored, err := s.final.get(ctx, strconv.Itoa(trial))
	return stored.found, err
}

func (s *resultStore) finishedTrials(ctx context.Context) (map[int]bool, error) {
	keys, err := s.final.keys(ctx, "*")
	if err != nil {
		return nil, err
	}
	finished := make(map[int]bool, len(keys))
	for _, key := range keys {
		trial, err := strconv.Atoi(key)
		if err != nil {
			return nil, lost("a result", err)
		}
		finished[trial] = true
	}
	return finished, nil
}

// readRetried returns an attempt that errored and was to be followed by another, if there is one.
func (s *resultStore) readRetried(ctx context.Context, trial, attempt int) (r result, found bool, err error) {
	stored, err := s.retried.get(ctx, s.retriedKey(trial, attempt))
	if err != nil || !stored.found {
		return result{}, false, err
	}
	r, err = parseResult(stored)
	return r, err == nil, err
}

// commit makes r count, or fails with errConflict if another result was first. A final result gets
// its place among the run's, from 1.
func (s *resultStore) commit(ctx context.Context, r result, final bool) (place int, err error) {
	// The headers count towards the server's limit on a message too.
	const headerBytes = 128
	data := spec.Marshal(r)
	if int64(len(data)+headerBytes) > s.final.fleet.conn.MaxPayload() {
		r.Log, r.Metrics = "", nil
		data = spec.Marshal(r)
	}
	if !final {
		_, err := s.retried.put(ctx, s.retriedKey(r.Trial, r.Attempt), data, 0)
		return 0, err
	}
	revision, err := s.final.put(ctx, strconv.Itoa(r.Trial), data, 0)
	return int(revision), err
}

// cursor reads results in the order of their commits, each once.
type cursor struct {
	bucket  *bucket
	pattern string
	last    uint64
}

func (s *resultStore) finalCursor() *cursor { return &cursor{bucket: s.final, pattern: "*"} }

func (s *resultStore) retriedCursor() *cursor {
	return &cursor{bucket: s.retried, pattern: s.instance + ".*.*"}
}

// advance calls visit for each result that is new. One for which visit fails is new again next time.
func (c *cursor) advance(ctx context.Context, visit func(result) error) error {
	for {
		stored, err := c.bucket.next(ctx, c.pattern, c.last)
		if err != nil || stored.revision == 0 {
			return err
		}
		r, err := parseResult(stored)
		if err != nil {
			return err
		}
		if err := visit(r); err != nil {
			return err
		}
		c.last = stored.revision
	}
}
