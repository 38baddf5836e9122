package fleet

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// bucket is a NATS key-value bucket, used through its stream. The library's own client reads from
// any replica, and an answer that lags would have a trial dropped or executed twice.
type bucket struct {
	fleet  *Fleet
	name   string
	stream jetstream.Stream
}

// entry is a key as it was read.
type entry struct {
	key   string
	found bool
	value []byte
	// revision is what [bucket.put] needs in order to write the key, whether or not it was found.
	revision uint64
	written  time.Time
}

// errConflict means that a write was refused because someone else's came first.
var errConflict = errors.New("the key has changed since it was read")

func (f *Fleet) openBucket(ctx context.Context, name string) (*bucket, error) {
	stream, err := f.openStream(ctx, kvStream(name))
	if err != nil {
		return nil, err
	}
	return &bucket{fleet: f, name: name, stream: stream}, nil
}

// replicas is as of when the bucket was opened.
func (b *bucket) replicas() int { return b.stream.CachedInfo().Config.Replicas }

func (b *bucket) subject(key string) string { return "$KV." + b.name + "." + key }

// entryOf makes an entry of the answer to a request for a message.
func (b *bucket) entryOf(msg *jetstream.RawStreamMsg, err error) (entry, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, err
	}
	return entry{
		key:      strings.TrimPrefix(msg.Subject, b.subject("")),
		found:    msg.Header.Get("KV-Operation") == "", // which marks a deletion
		value:    msg.Data,
		revision: msg.Sequence,
		written:  msg.Time,
	}, nil
}

func (b *bucket) get(ctx context.Context, key string) (entry, error) {
	return query(ctx, b.fleet, "reading "+b.name, func(ctx context.Context) (entry, error) {
		return b.entryOf(b.stream.GetLastMsgForSubject(ctx, b.subject(key)))
	})
}

// put writes a key that still has the revision that it was read with, and returns its new one. It
// fails with errConflict otherwise. It can be repeated when its answer was lost.
func (b *bucket) put(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	stored, err := query(ctx, b.fleet, "writing to "+b.name, func(ctx context.Context) (entry, error) {
		ack, err := b.fleet.js.Publish(ctx, b.subject(key), value, jetstream.WithExpectLastSequencePerSubject(revision))
		if isWrongSequence(err) {
			return b.readWinner(ctx, key, revision)
		}
		if err != nil {
			return entry{}, err
		}
		return entry{value: value, revision: ack.Sequence}, nil
	})
	if err != nil {
		return 0, err
	}
	if !bytes.Equal(stored.value, value) {
		return 0, errConflict
	}
	return stored.revision, nil
}

// readWinner reads the write that came before a refused one. It may be our own earlier try.
func (b *bucket) readWinner(ctx context.Context, key string, revision uint64) (entry, error) {
	winner, err := b.entryOf(b.stream.GetLastMsgForSubject(ctx, b.subject(key)))
	if err != nil {
		return entry{}, err
	}
	if winner.revision == revision {
		return entry{}, errors.New("an earlier write is still being replicated")
	}
	return winner, nil
}

func isWrongSequence(err error) bool {
	code := serverCode(err)
	return code == jetstream.JSErrCodeStreamWrongLastSequence || code == jetstream.JSErrCodeStreamWrongLastSequenceConstant
}

// keys lists the keys that match a pattern. Some may have been deleted.
func (b *bucket) keys(ctx context.Context, pattern string) ([]string, error) {
	info, err := b.fleet.streamInfo(ctx, kvStream(b.name), jetstream.WithSubjectFilter(b.subject(pattern)))
	if err != nil {
		return nil, err
	}
	var keys []string
	for subject := range info.State.Subjects {
		keys = append(keys, strings.TrimPrefix(subject, b.subject("")))
	}
	return keys, nil
}

// next returns the first entry, among the keys that match a pattern, that was written after a revision.
func (b *bucket) next(ctx context.Context, pattern string, after uint64) (entry, error) {
	return query(ctx, b.fleet, "reading "+b.name, func(ctx context.Context) (entry, error) {
		return b.entryOf(b.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(b.subject(pattern))))
	})
}

// purge removes the keys that match a pattern. It writes nothing, so it works on a full server.
func (b *bucket) purge(ctx context.Context, pattern string, o ...jetstream.StreamPurgeOpt) error {
	return b.fleet.request(ctx, "purging "+b.name, func(ctx context.Context) error {
		return b.stream.Purge(ctx, append(o, jetstream.WithPurgeSubject(b.subject(pattern)))...)
	})
}
