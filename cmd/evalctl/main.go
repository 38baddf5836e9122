// Command evalctl writes suites, runs or queues them, and reports what an agent did. It is not a
// sandbox.
package main

import (
	"bytes"
	"os"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
)

func main() {
	c := newCall(os.Args[1:])
	os.Exit(int(c.finish(c.dispatch(os.Args[1:]))))
}

func rootVerb() *verb {
	var version bool
	return &verb{
		name:    "evalctl",
		summary: "evaluate AI agents in batches, by what they did to a workspace",
		about: "evalctl is not a sandbox: a suite's commands run with the privileges of whoever executes them.\n" +
			"Flags may stand before or after arguments. Durations are 90, 90s, 5m, 2h or 30d.",
		examples: []string{"evalctl init", "evalctl run demo --" + ackFlag, "evalctl report latest"},
		flags:    []cli.Flag{cmdline.Bool(&version, "version", "print the version and commit")},
		subs: []*verb{
			initVerb(), suiteVerb(), caseVerb(), scorerVerb(), validateVerb(), planVerb(), checkVerb(),
			runVerb(), enqueueVerb(), waitVerb(), statusVerb(), logsVerb(), jobsVerb(),
			reportVerb(), showVerb(), compareVerb(), replayVerb(), rescoreVerb(), doctorVerb(),
			capabilitiesVerb(), schemaVerb(), robotDocsVerb(), completionVerb(),
		},
		run: func(c *call) error {
			if !version {
				return cli.ShowAppHelp(c.flags)
			}
			return c.replyText(versionData{cmdline.Version, cmdline.Commit()}, cmdline.VersionLine("evalctl")+"\n")
		},
	}
}

type versionData struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

type helpData struct {
	Help string `json:"help"`
}

// dispatch finds the verb that args name, and runs it.
func (c *call) dispatch(args []string) error {
	root := rootVerb()
	app := c.app(root)
	line, err := scan(root, args)
	if line.verb.gated && !line.help {
		c.warn(diag.Unsandboxed.Warnf("not a sandbox: the suite's runner and scorers have the privileges of whoever executes them"))
	}
	if err != nil {
		return err
	}
	c.given = line.names
	var help bytes.Buffer
	app.Writer = &help
	if err := app.Run(line.reordered()); err != nil {
		return line.verb.usageError(err)
	}
	if help.Len() > 0 {
		return c.replyText(helpData{help.String()}, help.String())
	}
	return c.verbErr
}
