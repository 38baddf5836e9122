package event

import (
	"context"
	"encoding/json"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
)

// reader is the other end of a log. It takes delay over each line, and wants none below info.
type reader struct {
	delay  time.Duration
	paused chan struct{} // if set, nothing is read until it is closed
	closed bool

	events map[Name]int
	missed int64 // by what it was told
}

func (r *reader) Enabled(level zerolog.Level) bool { return level >= zerolog.InfoLevel }

func (r *reader) Write(line []byte) (int, error) {
	if r.paused != nil {
		<-r.paused
	}
	if r.closed {
		return 0, io.ErrClosedPipe
	}
	time.Sleep(r.delay)
	var fields struct {
		Event Name
		Lines int64
	}
	err := json.Unmarshal(line, &fields)
	r.events[fields.Event]++
	r.missed += fields.Lines
	return len(line), err
}

// logTo logs as many info lines, and as many debug lines.
func logTo(r *reader, lines int) (b *Buffer, flush func(context.Context)) {
	r.events = map[Name]int{}
	b = NewBuffer(r, "w")
	flush = b.Start()
	for range lines {
		New(b, "w").Event(TrialStart).Send()
		New(b, "w").Event(RunStart).Send()
	}
	return b, flush
}

func TestAReaderThatComesBackIsToldWhatItMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = bufferLines + 500
		r := &reader{paused: make(chan struct{})}
		b, flush := logTo(r, lines)
		close(r.paused)
		flush(t.Context())
		got := r.events[TrialStart]
		if got < bufferLines || r.missed != int64(lines-got) || b.Dropped() != r.missed || r.events[LogDrop] != 1 {
			t.Errorf("read %v, was told of %d more, and %d were dropped", r.events, r.missed, b.Dropped())
		}
	})
}

func TestASlowReaderGetsEveryLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &reader{delay: stallTimeout / 2}
		_, flush := logTo(r, 100)
		flush(t.Context())
		if r.events[TrialStart] != 100 || len(r.events) != 1 {
			t.Errorf("read %v", r.events)
		}
	})
}

func TestLinesForAClosedPipeAreCounted(t *testing.T) {
	b, flush := logTo(&reader{closed: true}, 100)
	flush(t.Context())
	if b.Dropped() != 100 {
		t.Errorf("%d were dropped", b.Dropped())
	}
}

func TestFlushGivesUp(t *testing.T) {
	for stopAfter, want := range map[time.Duration]time.Duration{
		time.Hour: stallTimeout, 0: stopTimeout, time.Second: time.Second + stopTimeout,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := &reader{paused: make(chan struct{})}
			defer close(r.paused)
			_, flush := logTo(r, 1)
			ctx, cancel := context.WithTimeout(t.Context(), stopAfter)
			defer cancel()
			start := time.Now()
			flush(ctx)
			if waited := time.Since(start); waited != want {
				t.Errorf("told to stop after %v, it waited %v, want %v", stopAfter, waited, want)
			}
		})
	}
}
