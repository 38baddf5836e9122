package main

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/importer"
)

func caseImportVerb() *verb {
	var o importer.Options
	return &verb{
		name: "import", args: "SUITE FILE",
		summary: "add cases from JSONL, JSON, CSV or TSV, gzipped or not",
		about: "All rows are added, or none. Without a template, the columns are case keys such as id, task and\n" +
			"expect.exact. In a template's strings, {{field}} is replaced once. A FILE of - is stdin.",
		examples: []string{
			"evalctl case import mine cases.csv",
			`evalctl case import mine qa.jsonl.gz --template '{"task": "{{question}}", "expect": {"exact": "{{answer}}"}}'`,
		},
		flags: []cli.Flag{
			cmdline.Parsed(&o.Template, "template", "the case to make of each row, as `JSON` or @FILE", readTemplate),
			cmdline.Choice(&o.Format, "input-format", "the file's `FORMAT` (default: by its name and content)", "jsonl", "json", "csv", "tsv"),
		},
		data: []any{caseData{}},
		run: func(c *call) error {
			if o.Name = c.arg(1); o.Name == "-" {
				return addCases(c, "stdin", importer.Cases(os.Stdin, o))
			}
			f, err := os.Open(o.Name)
			if err != nil {
				return diag.Usage.Errorf("cannot read %s: %v", o.Name, errors.Unwrap(err)).Hintf("check the path")
			}
			defer f.Close()
			return addCases(c, o.Name, importer.Cases(f, o))
		},
	}
}

func readTemplate(text string) ([]byte, error) {
	path, isFile := strings.CutPrefix(text, "@")
	if !isFile {
		return []byte(text), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// Enough for the importer to see that one is over its limit.
	return io.ReadAll(io.LimitReader(f, 16<<20))
}
