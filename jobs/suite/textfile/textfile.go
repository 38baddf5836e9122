// Package textfile reads text as people save it: with a byte order mark, as
// UTF-16 or Windows-1252, with any line ending. What has one meaning is read as
// the clean file would be; what has not is an [*Error] naming line, cause and fix.
//
// Lines count from 1, and end at LF, CRLF or a lone CR.
package textfile

import "fmt"

// Error is a fault in the text, as opposed to a failure to read it.
type Error struct {
	Line  int
	Cause string // what is wrong
	Hint  string // what to do about it
}

// Error gives the line and the cause. The hint is for the caller to show.
func (e *Error) Error() string {
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}
