package objects

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"evalctl/jobs/fleet/internal/remote"
)

const (
	minChunk   = 4 << 10
	firstChunk = 16 << 10
	// maxChunk is small enough for a reader whose link is far slower than the writer's.
	maxChunk = 128 << 10
	// slowChunk is about the longest that uploads should delay the connection's other requests.
	slowChunk = time.Second
	// cleanupTimeout is short because a canceled Put waits for it.
	cleanupTimeout = 2 * time.Second
)

// Put stores what r holds, in place of any object of that name. The object appears only once the
// server has acknowledged all of it.
func (s *Store) Put(ctx context.Context, name string, r io.Reader) error {
	old, err := s.readMeta(ctx, name)
	if err != nil && !errors.Is(err, ErrMissing) {
		return err
	}
	object := &jetstream.ObjectInfo{ObjectMeta: jetstream.ObjectMeta{Name: name}, Bucket: s.bucket, NUID: rand.Text()}
	if err := s.writeChunks(ctx, object, r); err != nil {
		s.cleanUp(ctx, object)
		return err
	}
	if err := s.writeMeta(ctx, object); err != nil {
		s.cleanUp(ctx, object)
		return err
	}
	if old.NUID != "" {
		_ = s.purge(ctx, s.chunkSubject(old.NUID)) // a failure only wastes space
	}
	return nil
}

// writeChunks sends the content, and fills in the object's size, chunk count and digest.
func (s *Store) writeChunks(ctx context.Context, object *jetstream.ObjectInfo, r io.Reader) error {
	digest := sha256.New()
	size := int64(firstChunk)
	var chunk bytes.Buffer
	for {
		chunk.Reset()
		n, err := io.CopyN(&chunk, r, min(size, s.js.Conn().MaxPayload()))
		if err != nil && err != io.EOF { //nolint:errorlint // an error that wraps io.EOF is not the end
			return err
		}
		if n == 0 {
			object.Digest = jetstream.GetObjectDigestValue(digest)
			return nil
		}
		start := time.Now()
		if err := s.publish(ctx, &nats.Msg{Subject: s.chunkSubject(object.NUID), Data: chunk.Bytes()}); err != nil {
			return remote.Wrap("uploading object "+object.Name, err)
		}
		size = nextChunkSize(size, time.Since(start))
		digest.Write(chunk.Bytes())
		object.Size += uint64(n)
		object.Chunks++
	}
}

// nextChunkSize adapts to the link. Uploads that share one all see the same delay, so together
// they keep it near slowChunk, however many they are.
func nextChunkSize(size int64, took time.Duration) int64 {
	switch {
	case took > slowChunk:
		return max(size/2, minChunk)
	case took < slowChunk/2:
		return min(size*2, maxChunk)
	}
	return size
}

func (s *Store) writeMeta(ctx context.Context, object *jetstream.ObjectInfo) error {
	data, err := json.Marshal(object)
	if err != nil {
		return fmt.Errorf("encoding the metadata of object %s: %w", object.Name, err)
	}
	msg := &nats.Msg{Subject: s.metaSubject(object.Name), Header: nats.Header{}, Data: data}
	msg.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	return remote.Wrap("uploading object "+object.Name, s.publish(ctx, msg))
}

func (s *Store) publish(ctx context.Context, msg *nats.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	_, err := s.js.PublishMsg(ctx, msg)
	return err
}

// cleanUp removes the chunks of a failed Put, if the server can be reached.
func (s *Store) cleanUp(ctx context.Context, object *jetstream.ObjectInfo) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	chunks := s.chunkSubject(object.NUID)
	// A purge could overtake a message that is still on its way. This one cannot, so any answer to
	// it will do. It is refused, and so adds no chunk.
	_, _ = s.js.Publish(ctx, chunks, nil, jetstream.WithExpectStream("none"))
	current, err := s.readMeta(ctx, object.Name)
	if remote.Is(err) || current.NUID == object.NUID {
		return // it may be that only the last acknowledgment was lost, and others read the object
	}
	_ = s.purge(ctx, chunks) // the Put's own error is the one to report
}

// Get writes an object to w. After an error, which may be [ErrMissing] or [ErrDamaged], what w has
// received must not be used.
func (s *Store) Get(ctx context.Context, name string, w io.Writer) error {
	object, err := s.readMeta(ctx, name)
	if err != nil {
		return err
	}
	digest := sha256.New()
	var after uint64
	for range object.Chunks {
		chunk, err := s.nextChunk(ctx, s.chunkSubject(object.NUID), after)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return s.missingChunk(ctx, object)
		}
		if err != nil {
			return remote.Wrap("downloading object "+name, err)
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return err
		}
		digest.Write(chunk.Data)
		after = chunk.Sequence
	}
	if jetstream.GetObjectDigestValue(digest) != object.Digest {
		return ErrDamaged
	}
	return nil
}

// nextChunk tries any replica first, since the leader's answer is in base64 and several times
// slower. Chunks never change, so a replica that lags can only lack the last ones.
func (s *Store) nextChunk(ctx context.Context, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	chunk, err := s.next(ctx, s.stream, subject, after)
	if errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, nats.ErrNoResponders) {
		return s.next(ctx, s.leader, subject, after)
	}
	return chunk, err
}
