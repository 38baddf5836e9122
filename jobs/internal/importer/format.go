package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"regexp"
	"strings"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/textfile"
)

// readRows picks the reader for the file's format.
func (c *conversion) readRows(r io.Reader) (iter.Seq2[row, error], error) {
	raw := bufio.NewReader(r)
	start, err := peek(raw, sniffSize)
	if err != nil {
		return nil, err
	}
	if c.Format == "parquet" || c.Format == "" && isParquet(start) {
		if err := c.checkOptions("parquet"); err != nil {
			return nil, err
		}
		return parquetRows(r, start, c.template)
	}
	data, err := decompress(r, raw)
	if err != nil {
		return nil, err
	}
	in, err := openText(data, c.Encoding)
	if err != nil {
		return nil, err
	}
	c.text = in.decoded
	format := cmp.Or(c.Format, textFormat(c.Name, in.head))
	if c.Format == "" && format == "yaml" {
		return nil, yamlError()
	}
	if err := c.checkOptions(format); err != nil {
		return nil, err
	}
	if format == "csv" || format == "tsv" {
		return tableRows(in, format, c.Columns, c.template)
	}
	if err := otherFormat(in.head); err != nil && !startsAsJSON(in.head) {
		return nil, err
	}
	if c.Rows == "" {
		c.lists = textfile.FindRows(in.head)
	}
	return jsonRows(in.text, c.Rows), nil
}

// checkOptions refuses an option that the format would ignore.
func (o Options) checkOptions(format string) error {
	isJSON, isTable := format == "json" || format == "jsonl", format == "csv" || format == "tsv"
	var flag string
	switch {
	case !isJSON && !isTable && format != "parquet":
		return fmt.Errorf("unknown format %q; use jsonl, json, csv, tsv or parquet", format)
	case o.Rows != "" && !isJSON:
		flag = "--rows is for JSON"
	case len(o.Columns) > 0 && !isTable:
		flag = "--columns is for CSV and TSV"
	case o.Encoding != "" && format == "parquet":
		flag = "--encoding is for text"
	default:
		return nil
	}
	return diag.Usage.Errorf("%s, but %s is read as %s", flag, cmp.Or(o.Name, "the file"), format).
		Hintf("leave it out, or state the format with --input-format")
}

func textFormat(name string, head []byte) string {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	switch {
	case extension == ".csv":
		return "csv"
	case extension == ".tsv", extension == ".tab":
		return "tsv"
	case extension == ".jsonl", extension == ".ndjson", extension == ".json", startsAsJSON(head):
		return "json"
	case extension == ".yaml", extension == ".yml":
		return "yaml"
	}
	return "csv"
}

func startsAsJSON(head []byte) bool {
	start := bytes.TrimSpace(head)
	return len(start) > 0 && (start[0] == '{' || start[0] == '[')
}

// otherFormat names the format of text that is neither JSON nor a table, if it is a well-known one.
func otherFormat(head []byte) error {
	// After comments: the start of a document, an item with a key, a key alone, or two keys with values.
	const key = `["']?[\w.-]+["']?:`
	yaml := regexp.MustCompile(`^(\s*#.*\n)*\s*(%YAML|---\s|- +` + key + `\s|` + key + ` *\r?\n|` +
		key + ` .*\n\s*(- +)?` + key + `\s)`)
	markup := regexp.MustCompile(`^\s*<(\?xml|(?i:!doctype|html))`)
	switch {
	case yaml.Match(head):
		return yamlError()
	case markup.Match(head):
		return fileError("the file is HTML or XML",
			"if it is the page about a file, download the file itself; or export the data as JSONL or CSV")
	case bytes.HasPrefix(head, []byte("version https://git-lfs.")):
		return fileError("the file is a Git LFS pointer, not the data", "get that with: git lfs pull")
	}
	return nil
}

func yamlError() error {
	return fileError("the file is YAML",
		"convert it to JSON, and import that: yq -o=json FILE > cases.json")
}

func jsonRows(r io.Reader, path string) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for rec, err := range textfile.Rows(r, maxRow, path) {
			next := row{line: rec.Line}
			if err == nil {
				next.fields, err = decode(rec)
			}
			if !yield(next, err) {
				return
			}
		}
	}
}
