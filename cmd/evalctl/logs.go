package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"evalctl/cmd/internal/cmdline"
)

type logsOptions struct {
	ref    runRef
	follow bool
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
		flags:    []cli.Flag{cmdline.Bool(&o.follow, "follow", "go on until the run ends"), o.ref.flag()},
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
	err = run.Log(ctx, o.follow, func(line []byte) (err error) {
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
