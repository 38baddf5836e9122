package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/render"
)

// output is where a verb with several formats sends its document.
type output struct{ path string }

func (o *output) flag() cli.Flag {
	return cmdline.String(&o.path, "output", "write to `FILE` in place of stdout")
}

// reply answers with data, or with the document that write makes in the format that was asked for.
func (o *output) reply(c *call, data any, write func(io.Writer, render.Style) error) error {
	c.answer.Data = data
	ownFormat := c.format != "" && c.format != "json"
	switch {
	case o.path == "" && c.json && ownFormat:
		return diag.Usage.Errorf("--json and --format %s both want stdout", c.format).Hintf("add --output FILE, or drop one of them")
	case o.path == "":
		return c.reply(data, func(w io.Writer) error { return write(w, c.style(os.Stdout)) })
	case c.json && !ownFormat:
		return writeFile(o.path, c.answer.Write)
	}
	if err := writeFile(o.path, func(w io.Writer) error { return write(w, render.Style{}) }); err != nil {
		return err
	}
	if !c.json {
		fmt.Fprintf(os.Stderr, "Wrote %s.\n", render.Clean(o.path))
	}
	return nil
}

// writeFile makes a file appear whole. What is not a plain file, such as /dev/stdout, is written
// in place.
func writeFile(path string, write func(io.Writer) error) error {
	tmp := atomicfile.TempName(filepath.Dir(path))
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		tmp = path
	} else {
		defer func() { _ = os.Remove(tmp) }()
	}
	f, err := os.Create(tmp)
	if err != nil {
		return diag.Storage.Errorf("cannot write %s: %v", path, errors.Unwrap(err)).Hintf("give --output a file in a directory that exists and is writable")
	}
	w := bufio.NewWriter(f)
	if err := errors.Join(write(w), w.Flush(), f.Close()); err != nil || tmp == path {
		return err
	}
	return os.Rename(tmp, path)
}
