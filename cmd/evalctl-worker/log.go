package main

import (
	"cmp"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
)

// writeTimeout is how long a worker that has not started waits to log. Its stderr may be a pipe
// that an earlier worker filled.
const writeTimeout = 10 * time.Second

type logOptions struct {
	format, level string
	// used is set once an event has been offered, even one below the level.
	used atomic.Bool
}

// writer takes the worker's JSON lines to stderr.
func (o *logOptions) writer() zerolog.LevelWriter {
	var out io.Writer = os.Stderr
	if o.format == "console" || o.format == "" && cmdline.IsTerminal(os.Stderr) {
		out = cmdline.Console(os.Stderr, cmdline.WantsColor(os.Stderr))
	}
	least, _ := zerolog.ParseLevel(cmp.Or(o.level, "info")) // the flag allows only known ones
	return &filter{Writer: zerolog.SyncWriter(out), least: least, used: &o.used}
}

// warn logs warnings about the command line.
func (o *logOptions) warn(warnings []diag.Warning) {
	o.beforeStart(func(log zerolog.Logger) {
		for _, w := range warnings {
			log.Warn().Str("event", "worker.warning").
				Str("code", string(w.Code)).Str("error", w.Message).Msg("a flag has no effect")
		}
	})
	o.used.Store(false) // a failure to start is still to be logged
}

// failure logs why the worker could not start. One that did start has logged why it stopped.
func (o *logOptions) failure(e diag.Error) {
	if o.used.Load() {
		return
	}
	o.beforeStart(func(log zerolog.Logger) {
		log.Error().Str("event", "worker.error").
			Str("code", string(e.Code)).Str("error", e.Message).Str("hint", e.Hint).Msg("the worker cannot go on")
	})
}

// beforeStart lets write log while the worker has no log of its own.
func (o *logOptions) beforeStart(write func(zerolog.Logger)) {
	written := make(chan struct{})
	go func() {
		defer close(written)
		now := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
		write(zerolog.New(o.writer()).With().Str("time", now).Logger())
	}()
	select {
	case <-written:
	case <-time.After(writeTimeout):
	}
}

type filter struct {
	io.Writer
	least zerolog.Level
	used  *atomic.Bool
}

// Enabled lets the worker keep unwanted lines out of its buffer.
func (f *filter) Enabled(level zerolog.Level) bool {
	f.used.Store(true)
	return level >= f.least
}

func (f *filter) WriteLevel(level zerolog.Level, line []byte) (int, error) {
	if !f.Enabled(level) {
		return len(line), nil
	}
	return f.Write(line)
}
