package artifacts

import (
	"fmt"
	"io"
)

// WriteMarkdown writes the report for people.
func (r *Report) WriteMarkdown(w io.Writer) error {
	c := r.Run.StatusCounts
	_, err := fmt.Fprintf(w, "# Run %s\n\n%d passed, %d failed, %d errored.\n", r.RunID, c.Pass, c.Fail, c.Error)
	return err
}
