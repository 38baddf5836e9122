package suite

import (
	"io"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/textfile"
)

// AddJSON is [AddCases] for the JSON objects in r. It tells warn of what may not be what the user
// meant, in them or in the suite's cases file.
func AddJSON(dir, source string, r io.Reader, warn func(diag.Warning)) (Added, error) {
	text := textfile.Decode(r)
	added, err := addCases(dir, source, textfile.Records(text, MaxCaseBytes), warn)
	for _, w := range text.Warnings(source, "correct the cases that were added, and convert it to UTF-8 first") {
		warn(w)
	}
	return added, err
}
