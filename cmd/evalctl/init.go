package main

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"evalctl/cmd/internal/cmdline"
	"evalctl/jobs/suite"
)

// suiteData is the answer of the verbs that make a suite.
type suiteData struct {
	Suite    string `json:"suite"`
	SuiteDir string `json:"suite_dir"`
	Created  bool   `json:"created"`
	// Files is what the suite's directory holds, at its top.
	Files []string `json:"files"`
}

func newSuiteData(name, dir string, created bool) (suiteData, error) {
	data := suiteData{Suite: name, SuiteDir: absolute(dir), Created: created}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		data.Files = append(data.Files, filepath.Join(data.SuiteDir, entry.Name()))
	}
	return data, err
}

func initVerb() *verb {
	var force bool
	return &verb{
		name:     "init",
		summary:  "write the sample suite, demo, under evals/",
		about:    "It needs only sh: a scripted agent repairs small shell programs, and hidden tests judge it.",
		examples: []string{"evalctl init"},
		flags:    []cli.Flag{cmdline.Bool(&force, "force", "write the sample's files again, over any edits to them")},
		data:     []any{suiteData{}},
		run: func(c *call) error {
			dir, created, err := suite.Init(force)
			if err != nil {
				return err
			}
			c.suggest("see what it would execute", "evalctl", "plan", "demo")
			c.suggest("run it", "evalctl", "run", "demo", "--"+ackFlag)
			data, err := newSuiteData("demo", dir, created)
			if err != nil {
				return err
			}
			if !created {
				return c.replyf(data, "%s is there already; --force writes it again.", dir)
			}
			return c.replyf(data, "Wrote the sample suite to %s.", dir)
		},
	}
}
