// Package objects reads and writes the buckets of a NATS Object Store, in the stored format of
// [jetstream.ObjectStore].
//
// It does not use that client, which sends a whole object without waiting, times a transfer as a
// whole, and trusts replicas that may lag. Here each chunk is one request, with a timeout of its
// own. So a transfer may take as long as it needs, and has only one chunk in the way of the
// connection's other requests. The cost is a round trip for each chunk. Only the stream's leader
// can say that something is missing.
//
// The errors of requests are marked with [remote.Wrap]. After one, the call may be repeated.
package objects

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/jobs/fleet/internal/remote"
)

// requestTimeout bounds each request, whatever the caller's deadline.
const requestTimeout = 10 * time.Second

var (
	// ErrMissing means that an object, or a part of it, is not in the bucket.
	ErrMissing = errors.New("the object is missing")
	// ErrDamaged means that an object's content does not have the digest that it was stored with.
	ErrDamaged = errors.New("the object does not match its digest")
)

// Store is one bucket. It is safe for concurrent use.
type Store struct {
	js     jetstream.JetStream
	bucket string
	// stream gets messages from any replica.
	stream jetstream.Stream
	// leader gets messages from the stream's leader only. A call of its Info would undo that.
	leader  jetstream.Stream
	timeout time.Duration
}

// Open finds a bucket. If there is none, the error is [jetstream.ErrBucketNotFound].
func Open(ctx context.Context, js jetstream.JetStream, bucket string) (*Store, error) {
	s := &Store{js: js, bucket: bucket, timeout: requestTimeout}
	var err error
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	s.stream, err = js.Stream(ctx, s.streamName())
	if err != nil {
		return nil, s.openError(err)
	}
	s.leader, err = remote.OpenLeader(ctx, js, s.streamName())
	if err != nil {
		return nil, s.openError(err)
	}
	return s, nil
}

func (s *Store) openError(err error) error {
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = jetstream.ErrBucketNotFound
	}
	return remote.Wrap("opening bucket "+s.bucket, err)
}

// Stat describes an object. The error is [ErrMissing] unless all of its chunks are there.
func (s *Store) Stat(ctx context.Context, name string) (*jetstream.ObjectInfo, error) {
	object, err := s.readMeta(ctx, name)
	if err != nil {
		return nil, err
	}
	chunks, err := s.count(ctx, s.chunkSubject(object.NUID))
	if err != nil {
		return nil, remote.Wrap("counting the chunks of object "+name, err)
	}
	if chunks != uint64(object.Chunks) {
		return nil, s.missingChunk(ctx, object)
	}
	return &object.ObjectInfo, nil
}

// Delete removes an object, if it is there. It stores nothing, so it works on a full server.
func (s *Store) Delete(ctx context.Context, name string) error {
	object, err := s.readMeta(ctx, name)
	if errors.Is(err, ErrMissing) {
		return nil
	}
	if err != nil {
		return err
	}
	// The metadata goes last, since the chunks cannot be found without it.
	if err := s.purge(ctx, s.chunkSubject(object.NUID)); err != nil {
		return remote.Wrap("deleting object "+name, err)
	}
	// The bound spares an object that has been put under this name meanwhile.
	err = s.purge(ctx, s.metaSubject(name), jetstream.WithPurgeSequence(object.sequence+1))
	return remote.Wrap("deleting object "+name, err)
}

// List describes the bucket's objects, oldest first. It does not check their chunks.
func (s *Store) List(ctx context.Context) ([]*jetstream.ObjectInfo, error) {
	var objects []*jetstream.ObjectInfo
	var after uint64
	for {
		msg, err := s.next(ctx, s.leader, "$O."+s.bucket+".M.>", after)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return objects, nil
		}
		if err != nil {
			return nil, remote.Wrap("listing bucket "+s.bucket, err)
		}
		after = msg.Sequence
		if object, ok := parseMeta(msg); ok {
			objects = append(objects, &object.ObjectInfo)
		}
	}
}

// meta is the message that describes an object.
type meta struct {
	jetstream.ObjectInfo
	sequence uint64
}

// parseMeta reports false if the message cannot be read, or marks a deletion.
func parseMeta(msg *jetstream.RawStreamMsg) (meta, bool) {
	object := meta{sequence: msg.Sequence}
	err := json.Unmarshal(msg.Data, &object.ObjectInfo)
	object.ModTime = msg.Time
	return object, err == nil && !object.Deleted && object.NUID != ""
}

func (s *Store) readMeta(ctx context.Context, name string) (meta, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	msg, err := s.leader.GetLastMsgForSubject(ctx, s.metaSubject(name))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return meta{}, ErrMissing
	}
	if err != nil {
		return meta{}, remote.Wrap("looking up object "+name, err)
	}
	object, ok := parseMeta(msg)
	if !ok {
		return meta{}, ErrMissing
	}
	return object, nil
}

// missingChunk tells an object that has lost a chunk from one that a Put has just replaced.
func (s *Store) missingChunk(ctx context.Context, object meta) error {
	current, err := s.readMeta(ctx, object.Name)
	if err != nil {
		return err
	}
	if current.NUID != object.NUID {
		return remote.Wrap("reading object "+object.Name, errors.New("it was replaced meanwhile"))
	}
	return fmt.Errorf("%w some of its content", ErrMissing)
}

// next returns the subject's first message after a sequence number.
func (s *Store) next(
	ctx context.Context, from jetstream.Stream, subject string, after uint64,
) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return from.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject))
}

func (s *Store) count(ctx context.Context, subject string) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	info, err := s.stream.Info(ctx, jetstream.WithSubjectFilter(subject))
	if err != nil {
		return 0, err
	}
	return info.State.Subjects[subject], remote.CheckLeader(info)
}

func (s *Store) purge(ctx context.Context, subject string, options ...jetstream.StreamPurgeOpt) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.leader.Purge(ctx, append(options, jetstream.WithPurgeSubject(subject))...)
}

func (s *Store) streamName() string            { return "OBJ_" + s.bucket }
func (s *Store) chunkSubject(id string) string { return "$O." + s.bucket + ".C." + id }

func (s *Store) metaSubject(name string) string {
	return "$O." + s.bucket + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
}
