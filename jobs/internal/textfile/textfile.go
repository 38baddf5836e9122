// Package textfile reads text and JSON as people save them: with a byte order mark, as UTF-16 or
// Windows-1252, with any line ending. What has one meaning is read as the clean file would be;
// anything else is an [*Error] that names the line, the cause and the fix.
//
// Lines count from 1, and end at LF, CRLF or a lone CR.
package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

// Error is a mistake in the text, as opposed to a failure to read it.
type Error struct {
	Line  int
	Cause string // what is wrong
	Hint  string // what to do about it
}

// Error gives the line and the cause. The hint is for the caller to show.
func (e *Error) Error() string {
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}

// CountBreaks counts the line breaks in text.
func CountBreaks(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

// HasLines reports, without decoding r, whether it has n line feeds. It gives up at a line of more
// than maxBytes, so as not to read all of a huge file that is no text.
func HasLines(r io.Reader, n, maxBytes int) bool {
	buf := make([]byte, 32<<10)
	for lineBytes := 0; n > 0 && lineBytes <= maxBytes; {
		read, err := r.Read(buf)
		lines := bytes.Count(buf[:read], []byte("\n"))
		n -= lines
		lineBytes += read
		if lines > 0 {
			lineBytes = 0
		}
		if err != nil {
			break
		}
	}
	return n <= 0
}

// lineCounter counts the line breaks of text that comes in pieces, which may split a CRLF.
type lineCounter struct {
	breaks  int
	afterCR bool
}

func (c *lineCounter) add(text []byte) {
	if len(text) == 0 {
		return
	}
	c.breaks += CountBreaks(text)
	if c.afterCR && text[0] == '\n' {
		c.breaks--
	}
	c.afterCR = text[len(text)-1] == '\r'
}

// NewScanner returns a scanner of tokens of up to maxBytes.
func NewScanner(r io.Reader, maxBytes int, split bufio.SplitFunc) *bufio.Scanner {
	s := bufio.NewScanner(fullReader{r})
	s.Buffer(nil, maxBytes)
	s.Split(split)
	return s
}

// fullReader fills whole buffers. A scanner starts its token again after each read, so short reads
// would take quadratic time. [io.ReadFull] would hide a truncated gzip stream's error among its own.
type fullReader struct{ r io.Reader }

func (f fullReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var read int
		read, err = f.r.Read(p[n:])
		n += read
	}
	return n, err
}
