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

// failure logs why the worker could not start. One that did start has logged why it stopped.
func (o *logOptions) failure(e diag.Error) {
	if o.used.Load() {
		return
	}
	log := zerolog.New(o.writer())
	log.Error().Str("time", time.Now().UTC().Format("2006-01-02T15:04:05.000Z")).Str("event", "worker.error").
		Str("code", string(e.Code)).Str("error", e.Message).Str("hint", e.Hint).Msg("the worker cannot go on")
}

type filter struct {
	io.Writer
	least zerolog.Level
	used  *atomic.Bool
}

func (f *filter) WriteLevel(level zerolog.Level, line []byte) (int, error) {
	f.used.Store(true)
	if level >= f.least {
		// A log that nobody reads any more is no reason to stop working.
		_, _ = f.Write(line)
	}
	return len(line), nil
}
