package main

import (
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"evalctl/cmd/internal/reference"
	"evalctl/jobs"
)

func describeWorker() reference.Command {
	app := new(options).app()
	about, examples, _ := strings.Cut(app.Description, "\n\nExamples:\n  ")
	return reference.Command{
		Name: app.Name, Usage: app.UsageText, Summary: app.Usage, About: about,
		Examples: strings.Split(examples, "\n  "), Flags: reference.Flags(app.Flags),
	}
}

func TestGeneratedCommandReference(t *testing.T) {
	var m reference.Markdown
	m.Command(describeWorker(), nil)
	m.Block("## Log events")
	m.Block("The worker logs to stderr, one JSON object a line unless that is a terminal. A run keeps its own\n" +
		"lines in `events.jsonl`. Each line has `time`, `level`, `event` and `message`, and a worker's has `worker`.")
	reference.Table(&m, jobs.Events(), func(e jobs.Event) []string {
		return []string{reference.Code(e.Name), e.Level, e.Message, e.Fields}
	}, "event", "level", "message", "further fields")
	if err := reference.Keep("../../docs/commands.md", func(old string) string {
		evalctlPart, _, _ := strings.Cut(old, reference.WorkerHeading)
		return evalctlPart + reference.WorkerHeading + "\n" + m.String()
	}); err != nil {
		t.Error(err)
	}
}

func TestGeneratedManPage(t *testing.T) {
	manual := reference.Manual{Program: describeWorker(), SeeAlso: "evalctl"}
	if err := reference.Keep("../../deploy/man/evalctl-worker.1", func(string) string { return manual.Roff() }); err != nil {
		t.Error(err)
	}
}

func TestEveryExampleInHelpParses(t *testing.T) {
	for _, example := range describeWorker().Examples {
		app, reached := new(options).app(), false
		app.Action = func(c *cli.Context) error {
			reached = c.NArg() == 0
			return nil
		}
		if err := app.Run(strings.Fields(example)); err != nil || !reached {
			t.Errorf("%q does not parse: %v", example, err)
		}
	}
}
