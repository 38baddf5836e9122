package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts"
)

const (
	filesPrefix   = "evalctl-files-"
	resultsPrefix = "evalctl-results-"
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
}

// shelf is the storage that a run has to itself. That makes its finished trials quick to count,
// and leaves a worker that outlives the run nowhere to write.
type shelf struct {
	instance string
	files    objectStore
	results  jetstream.KeyValue
	ledger   jetstream.Stream // the results, in the order of their commits
	attempts jetstream.KeyValue
}

func (f *Fleet) makeShelf(ctx context.Context, r *record) (*shelf, error) {
	_, err := f.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: resultsPrefix + r.Instance, Description: r.RunID})
	if err == nil {
		_, err = f.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: filesPrefix + r.Instance, Description: r.RunID})
	}
	if err != nil {
		return nil, err
	}
	return f.openShelf(ctx, r)
}

func (f *Fleet) openShelf(ctx context.Context, r *record) (s *shelf, err error) {
	s = &shelf{instance: r.Instance, files: objectStore{js: f.js}, attempts: f.claims}
	if s.ledger, err = f.ledger(ctx, r); err != nil {
		return nil, err
	}
	if s.results, err = f.js.KeyValue(ctx, resultsPrefix+r.Instance); err == nil {
		s.files.ObjectStore, err = f.js.ObjectStore(ctx, filesPrefix+r.Instance)
	}
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		err = lost("run "+r.RunID, err)
	}
	return s, err
}

func (f *Fleet) ledger(ctx context.Context, r *record) (jetstream.Stream, error) {
	stream, err := f.js.Stream(ctx, kvStream(resultsPrefix+r.Instance))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = lost("run "+r.RunID, err)
	}
	return stream, err
}

// removeShelf deletes all that an instance has stored. The results go last, since it is by them
// that a removal that was cut short is found.
func (f *Fleet) removeShelf(ctx context.Context, instance string) error {
	claims, err := f.js.Stream(ctx, kvStream(claimsBucket))
	if err == nil {
		err = claims.Purge(ctx, jetstream.WithPurgeSubject(kvSubject(claimsBucket, instance+".>")))
	}
	if err == nil {
		err = f.js.DeleteObjectStore(ctx, filesPrefix+instance)
	}
	if err == nil || errors.Is(err, jetstream.ErrStreamNotFound) {
		err = f.js.DeleteStream(ctx, kvStream(resultsPrefix+instance))
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// finished reports whether a trial has its result.
func (s *shelf) finished(ctx context.Context, trial int) (bool, error) {
	r, err := readResult(ctx, s.results, strconv.Itoa(trial))
	return r != nil, err
}

// retried returns an attempt that errored and was followed by another, or nil.
func (s *shelf) retried(ctx context.Context, trial, attempt int) (*result, error) {
	return readResult(ctx, s.attempts, s.attemptKey(trial, attempt))
}

func (s *shelf) attemptKey(trial, attempt int) string {
	return fmt.Sprintf("%s.%d.%d", s.instance, trial, attempt)
}

func readResult(ctx context.Context, kv jetstream.KeyValue, key string) (*result, error) {
	entry, err := kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseResult(entry.Value())
}

func parseResult(data []byte) (*result, error) {
	var r result
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, lost("a result", err)
	}
	return &r, nil
}

// commit makes r count unless another result was first, and returns 0 if one was. Otherwise a final
// result gets its place among the run's, from 1. It can be repeated when its answer was lost.
func (s *shelf) commit(ctx context.Context, r result, final bool) (place uint64, err error) {
	kv, key := s.results, strconv.Itoa(r.Trial)
	if !final {
		kv, key = s.attempts, s.attemptKey(r.Trial, r.Attempt)
	}
	data, err := json.Marshal(r)
	if err == nil {
		place, err = kv.Create(ctx, key, data)
	}
	if !conflict(err) {
		return place, err
	}
	first, err := kv.Get(ctx, key)
	if err != nil || !bytes.Equal(first.Value(), data) {
		return 0, err
	}
	return first.Revision(), nil
}

// cursor reads a run's results as they are committed, each once.
type cursor struct {
	last   uint64
	counts artifacts.Counts
}

// advance reads what is new on s.
func (c *cursor) advance(ctx context.Context, s *shelf, visit func(*result)) error {
	all := jetstream.WithGetMsgSubject(kvSubject(resultsPrefix+s.instance, ">"))
	for {
		msg, err := s.ledger.GetMsg(ctx, c.last+1, all)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		r, err := parseResult(msg.Data)
		if err != nil {
			return err
		}
		c.last = msg.Sequence
		c.counts.Add(r.Status)
		visit(r)
	}
}
