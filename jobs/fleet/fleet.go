package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts/diag"
)

const (
	runsBucket      = "evalctl-runs"
	claimsBucket    = "evalctl-claims"
	snapshotsBucket = "evalctl-snapshots"
	workStream      = "evalctl-work"
	workPrefix      = "evalctl.work."
	identityKey     = "identity"
)

// Fleet is a connection to a fleet. It is safe for concurrent use.
type Fleet struct {
	address string // without credentials
	conn    *nats.Conn
	js      jetstream.JetStream
	// orphanAge is how old storage without a record must be before its producer is taken for dead.
	orphanAge time.Duration
	shared
}

// shared is what all runs use.
type shared struct {
	runs, claims jetstream.KeyValue
	snapshots    objectStore
	work         jetstream.Stream
}

// Connect reaches the fleet, and sets its server up if this is the first use. It fails with
// [diag.JobTransient] within seconds if there is no answer. No error holds a credential.
func Connect(ctx context.Context, o Options) (*Fleet, error) {
	address, err := o.address()
	if err != nil {
		return nil, err
	}
	f := &Fleet{address: address, orphanAge: time.Hour}
	if f.conn, err = o.dial(address); err != nil {
		return nil, err
	}
	if f.js, err = jetstream.New(f.conn); err == nil {
		f.shared, err = setUp(ctx, f.js)
	}
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		err = diag.Usage.Errorf("the server at %s has no JetStream for this user", address).
			Hintf("start it as nats-server -js, and enable JetStream for the user's account")
	}
	if err != nil {
		defer f.Close()
		return nil, f.explain(ctx, err)
	}
	return f, nil
}

// Close ends the connection.
func (f *Fleet) Close() { f.conn.Close() }

// setUp creates only what is missing, so that an operator's limits and replicas stay.
func setUp(ctx context.Context, js jetstream.JetStream) (s shared, err error) {
	if s.runs, err = keyValue(ctx, js, runsBucket); err != nil {
		return s, err
	}
	if s.claims, err = keyValue(ctx, js, claimsBucket); err != nil {
		return s, err
	}
	s.snapshots.js = js
	if s.snapshots.ObjectStore, err = js.ObjectStore(ctx, snapshotsBucket); errors.Is(err, jetstream.ErrBucketNotFound) {
		s.snapshots.ObjectStore, err = js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: snapshotsBucket})
	}
	if err != nil {
		return s, err
	}
	if s.work, err = js.Stream(ctx, workStream); errors.Is(err, jetstream.ErrStreamNotFound) {
		s.work, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name: workStream, Subjects: []string{workPrefix + ">"}, Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew,
		})
	}
	return s, err
}

func keyValue(ctx context.Context, js jetstream.JetStream, bucket string) (jetstream.KeyValue, error) {
	kv, err := js.KeyValue(ctx, bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucket})
	}
	return kv, err
}

// identity names this fleet in acknowledgments, so that a ticket from anywhere else holds none.
func (f *Fleet) identity(ctx context.Context) (string, error) {
	for {
		entry, err := f.runs.Get(ctx, identityKey)
		if err == nil {
			return string(entry.Value()), nil
		}
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			_, err = f.runs.Create(ctx, identityKey, []byte("fleet:"+randomName()))
		}
		if err != nil && !conflict(err) {
			return "", err
		}
	}
}

// conflict reports whether a write was refused because someone else's came first.
func conflict(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return errors.Is(err, jetstream.ErrKeyExists) || ok && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

// token makes a plain name fit for a key, a consumer or one part of a subject.
func token(name string) string { return strings.ReplaceAll(name, ".", "=") }

// The stream behind a key-value bucket can count, list and purge in ways that the bucket cannot.
func kvStream(bucket string) string       { return "KV_" + bucket }
func kvSubject(bucket, key string) string { return "$KV." + bucket + "." + key }
