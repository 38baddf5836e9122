// Package textfile reads the records that [evalctl/jobs/suite.AddCases] takes, from text as people
// save it: with a byte order mark, as UTF-16 or Windows-1252, with any line ending.
package textfile

import (
	"io"
	"iter"

	"evalctl/jobs/internal/textfile"
)

// Record is one JSON object read from a file: its compact JSON, and the Line where it starts.
type Record = textfile.Record

// Error is a mistake in the text, as opposed to a failure to read it. It has a Line, a Cause and a Hint.
type Error = textfile.Error

// Records streams the JSON objects in r. They may stand one to a line, follow each other
// pretty-printed, or fill one array. Trailing commas are dropped; any other departure from JSON, and
// a repeated key, is an [*Error]. After a mistake in a one-line record the sequence goes on with the
// next line. It ends after any other error, such as a record of more than maxBytes.
func Records(r io.Reader, maxBytes int) iter.Seq2[Record, error] {
	return textfile.Records(r, maxBytes)
}

// Decode returns the text of r as valid UTF-8, without a leading byte order mark.
//
// Deprecated: [Records] and [evalctl/jobs/suite.Import] decode their input themselves.
func Decode(r io.Reader) io.Reader { return textfile.Decode(r) }
