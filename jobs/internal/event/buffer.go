package event

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

const (
	// bufferLines is how far the reader of a log may fall behind. It is a few megabytes.
	bufferLines = 10_000
	// linesPerNotice is how often a reader that never catches up is told of what it missed.
	linesPerNotice = 1000

	// At its end, a worker waits for a reader until that has taken nothing for stallTimeout. One
	// that was told to stop waits for stopTimeout in all.
	stallTimeout = 10 * time.Second
	stopTimeout  = 2 * time.Second
)

// Buffer stands between a worker and the reader of its log, so that a reader who stops does not
// stop the work. A line that finds the buffer full is dropped and counted, and the reader is told
// with a [LogDrop] event when it reads again.
type Buffer struct {
	out     zerolog.LevelWriter
	enabled func(zerolog.Level) bool
	direct  Log // writes past the buffer

	lines    chan bufferedLine
	dropped  atomic.Int64
	progress chan struct{} // gets a value when a line has been written
}

type bufferedLine struct {
	level zerolog.Level
	text  []byte
}

// NewBuffer returns a buffer for the named worker's log. If out has a method
// Enabled(zerolog.Level) bool, lines that it does not want take no room and are not counted.
func NewBuffer(out io.Writer, worker string) *Buffer {
	b := &Buffer{
		out:      zerolog.MultiLevelWriter(out),
		enabled:  func(zerolog.Level) bool { return true },
		direct:   New(out, worker),
		lines:    make(chan bufferedLine, bufferLines),
		progress: make(chan struct{}, 1),
	}
	if filter, ok := out.(interface{ Enabled(zerolog.Level) bool }); ok {
		b.enabled = filter.Enabled
	}
	return b
}

// Write adds a line that has no level.
func (b *Buffer) Write(line []byte) (int, error) { return b.WriteLevel(zerolog.NoLevel, line) }

// WriteLevel adds a line or drops it. It never waits.
func (b *Buffer) WriteLevel(level zerolog.Level, line []byte) (int, error) {
	if !b.enabled(level) {
		return len(line), nil
	}
	select {
	case b.lines <- bufferedLine{level, bytes.Clone(line)}:
	default:
		b.dropped.Add(1)
	}
	return len(line), nil
}

// Dropped counts the lines that found the buffer full, or could not be written.
func (b *Buffer) Dropped() int64 { return b.dropped.Load() }

// Start begins to write the lines. The function that it returns waits, within the timeouts, until
// all are written; ctx ends when the worker is told to stop.
func (b *Buffer) Start() (flush func(ctx context.Context)) {
	closing, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		b.writeUntil(closing)
	}()
	return func(ctx context.Context) {
		close(closing)
		b.wait(ctx, done)
	}
}

func (b *Buffer) writeUntil(closing <-chan struct{}) {
	var told int64
	for count := 1; ; count++ {
		line, ok := b.next(closing)
		if !ok {
			return
		}
		if _, err := b.out.WriteLevel(line.level, line.text); err != nil {
			b.dropped.Add(1)
			continue
		}
		select {
		case b.progress <- struct{}{}:
		default:
		}
		dropped := b.Dropped()
		if dropped > told && (len(b.lines) == 0 || count%linesPerNotice == 0) {
			b.direct.Event(LogDrop).Int64("lines", dropped-told).Send()
			told = dropped
		}
	}
}

// next waits for a line. Once closing is closed, it gives only those that are left.
func (b *Buffer) next(closing <-chan struct{}) (bufferedLine, bool) {
	select {
	case line := <-b.lines:
		return line, true
	case <-closing:
	}
	if len(b.lines) == 0 {
		return bufferedLine{}, false
	}
	return <-b.lines, true
}

func (b *Buffer) wait(ctx context.Context, done <-chan struct{}) {
	for ctx.Err() == nil {
		select {
		case <-done:
			return
		case <-time.After(stallTimeout):
			return
		case <-b.progress:
		case <-ctx.Done():
		}
	}
	select {
	case <-done:
	case <-time.After(stopTimeout):
	}
}
