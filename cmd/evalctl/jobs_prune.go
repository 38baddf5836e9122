package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/jobs"
)

type pruneData struct {
	// Deleted is false when the runs were only listed.
	Deleted bool          `json:"deleted"`
	Runs    []jobs.Status `json:"runs"`
}

func jobsPruneVerb() *verb {
	var ref queueRef
	var o jobs.PruneOptions
	var page pager
	return &verb{
		name:    "prune",
		summary: "remove your old runs",
		about: "It only lists them unless --yes is given. It never takes queued or running work, nor the run\n" +
			"that an unfinished rescore or replay was made from.",
		examples: []string{"evalctl jobs prune --older-than 30d --yes"},
		flags: slices.Concat([]cli.Flag{
			cmdline.Parsed(&o.OlderThan, "older-than", "take runs that were last worked on over `DURATION` ago", cmdline.Duration),
			cmdline.Bool(&o.Unfinished, "unfinished", "take dead, canceled and abandoned runs as well as completed ones"),
			cmdline.Bool(&o.Delete, "yes", "remove them"),
		}, page.flags("runs"), ref.flags()),
		data: []any{pruneData{}},
		run: ref.withQueue(func(ctx context.Context, c *call, q *jobs.Queue) error {
			return prune(ctx, c, q, o, page)
		}),
	}
}

func prune(ctx context.Context, c *call, q *jobs.Queue, o jobs.PruneOptions, page pager) error {
	if o.Delete && !c.gave("older-than") {
		return diag.Usage.Errorf("--yes needs --older-than").Hintf("give an age such as 30d, or 0 for every run")
	}
	if o.Delete && page.asked() {
		return c.refuse("cannot be used with --yes, which removes all that is chosen", "limit", "cursor")
	}
	runs, err := q.Prune(ctx, o)
	chosen := count(len(runs), "run")
	if err == nil && page.asked() {
		runs, err = paginate(c, page, runs, func(s jobs.Status) string { return s.RunID })
	}
	_ = c.reply(pruneData{o.Delete, withAbsoluteDirs(runs)}, func(w io.Writer) error {
		err := printRuns(w, runs)
		switch {
		case o.Delete:
			fmt.Fprintf(w, "Removed %s.\n", chosen)
		case len(runs) > 0 && c.gave("older-than"):
			fmt.Fprintf(w, "Nothing was removed. Add --yes to remove %s.\n", chosen)
		case len(runs) > 0:
			fmt.Fprintf(w, "Nothing was removed. Add --older-than 0 --yes to remove %s.\n", chosen)
		}
		return err
	})
	return err
}
