package cmdline

import (
	"io"

	"github.com/rs/zerolog"
)

// Console turns a log's JSON lines into lines for people.
func Console(out io.Writer, color bool) io.Writer {
	return zerolog.ConsoleWriter{
		Out: out, NoColor: !color, TimeFormat: "15:04:05.000",
		FieldsOrder:   []string{"run_id", "case_id", "repeat", "status"},
		FieldsExclude: []string{"worker", "event"},
	}
}
