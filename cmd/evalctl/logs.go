package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strconv"

	"github.com/urfave/cli/v2"

	"evalctl/cmd/internal/cmdline"
	"evalctl/jobs"
)

type logsOptions struct {
	ref    runRef
	follow bool
	page   pager
}

type logsData struct {
	RunID  string            `json:"run_id"`
	Events []json.RawMessage `json:"events"`
}

func logsVerb() *verb {
	var o logsOptions
	return &verb{
		name: "logs", args: "[RUN]",
		summary:  "print a run's log",
		about:    "Like the worker's, it is for people on a terminal, and one JSON object a line elsewhere.",
		examples: []string{"evalctl logs latest --follow"},
		flags:    append([]cli.Flag{cmdline.Bool(&o.follow, "follow", "go on until the run ends"), o.ref.flag()}, o.page.flags("lines")...),
		data:     []any{logsData{}},
		run:      o.run,
	}
}

func (o *logsOptions) run(c *call) error {
	run, err := o.ref.open(c, c.arg(0))
	if err != nil {
		return err
	}
	data := logsData{RunID: run.Info.RunID, Events: []json.RawMessage{}}
	console := cmdline.Console(os.Stdout, c.style(os.Stdout).Color)
	ctx := context.Background()
	if o.follow && c.json { // the answer is printed only at the end
		ctx, _ = cmdline.Signals()
	}
	err = o.read(ctx, c, run, func(line []byte) (err error) {
		switch {
		case !json.Valid(line): // torn by a power cut
		case c.json:
			data.Events = append(data.Events, line)
		case cmdline.IsTerminal(os.Stdout):
			_, err = console.Write(line)
		default:
			_, err = os.Stdout.Write(line)
		}
		return err
	})
	c.answer.Data = data
	if errors.Is(err, context.Canceled) {
		return stoppedWaiting(data.RunID)
	}
	return err
}

// read calls each for the lines that were asked for. A line's cursor is its number.
func (o *logsOptions) read(ctx context.Context, c *call, run *jobs.Run, each func([]byte) error) error {
	if !o.page.asked() {
		return run.Log(ctx, o.follow, each)
	}
	if o.follow {
		return c.refuse("cannot be used with --follow", "limit", "cursor")
	}
	type line struct {
		number int
		text   []byte
	}
	var lines []line
	err := run.Log(ctx, false, func(text []byte) error {
		lines = append(lines, line{len(lines) + 1, text})
		return nil
	})
	if err == nil {
		lines, err = paginate(c, o.page, lines, func(l line) string { return strconv.Itoa(l.number) })
	}
	for i := 0; err == nil && i < len(lines); i++ {
		err = each(lines[i].text)
	}
	return err
}
