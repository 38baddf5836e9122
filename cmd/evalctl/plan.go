package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"evalctl/cmd/internal/render"
	"evalctl/jobs"
)

type planOptions struct {
	runFlags
	page pager
}

func planVerb() *verb {
	var o planOptions
	return &verb{
		name: "plan", args: "SUITE",
		summary:  "show what a run would execute",
		about:    "Commands are shown in full. It neither writes nor executes, so read it before you acknowledge\nsomeone else's suite, together with the suite's runner/, scorer/ and hidden files.",
		examples: []string{"evalctl plan demo --repeat 5"},
		flags:    append(o.flags(), o.page.flags("cases")...),
		data:     []any{jobs.Plan{}},
		run:      o.run,
	}
}

func (o *planOptions) run(c *call) error {
	req, err := o.request(c)
	if err != nil {
		return err
	}
	plan, err := req.Plan()
	if err != nil {
		return err
	}
	c.warn(plan.Warnings...)
	plan.Cases, err = paginate(c, o.page, plan.Cases, func(id string) string { return id })
	if err != nil {
		return err
	}
	return c.reply(plan, func(w io.Writer) error {
		printPlan(w, plan)
		return nil
	})
}

func printPlan(w io.Writer, p *jobs.Plan) {
	line := func(format string, args ...any) { fmt.Fprintln(w, render.Clean(fmt.Sprintf(format, args...))) }
	r := p.Runner
	line("Suite %s: %s, %s, %d at a time.", p.Suite, count(p.CaseCount, "case"), count(p.TrialCount, "trial"), p.Slots)
	line("")
	line("Runner:  %s", cmp.Or(commandText(r.Argv, r.Command), r.Name))
	line("  in %s, for up to %gs", cmp.Or(r.Cwd, "the workspace"), r.TimeoutSeconds)
	if passed := slices.Concat(r.EnvAllowlist, r.EnvRequired); len(passed) > 0 {
		line("  given from the environment: %s", strings.Join(passed, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		line("  with %s=%s", name, joinWords([]string{r.Env[name]}))
	}
	line("")
	line("Scorers:")
	for _, s := range p.Scorers {
		about := count(s.CaseCount, "case")
		if !s.Required {
			about += ", advisory"
		}
		line("  %s", strings.TrimSpace(fmt.Sprintf("%s (%s)  %s", s.ID, about, commandText(s.Argv, s.Command))))
	}
	line("")
	line("Cases:")
	for _, id := range p.Cases {
		line("  %s", id)
	}
}

func commandText(argv []string, shellLine string) string {
	if shellLine != "" {
		argv = []string{"sh", "-c", shellLine}
	}
	return joinWords(argv)
}
