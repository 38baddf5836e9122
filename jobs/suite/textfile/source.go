package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const eof = -1

// source is a window on decoded text that knows its line, and that dries up
// when a record outgrows the limit.
type source struct {
	r    io.Reader
	buf  []byte
	pos  int   // in buf
	base int64 // offset of buf in the text
	line int
	err  error // why there is no more after buf

	limit       int
	inRecord    bool
	recordStart int64
	recordLine  int
}

// ahead returns the unread text at hand: n bytes or more, unless it ends sooner.
func (s *source) ahead(n int) []byte {
	for len(s.buf)-s.pos < n && s.err == nil && s.withinLimit() {
		if s.buf == nil {
			s.buf = make([]byte, 0, chunkSize)
		}
		kept := copy(s.buf, s.buf[s.pos:])
		s.base += int64(s.pos)
		var read int
		read, s.err = s.r.Read(s.buf[kept:cap(s.buf)])
		s.buf, s.pos = s.buf[:kept+read], 0
	}
	return s.buf[s.pos:]
}

func (s *source) peek() int {
	if s.pos == len(s.buf) && len(s.ahead(1)) == 0 {
		return eof
	}
	return int(s.buf[s.pos])
}

// accept consumes text if it comes next.
func (s *source) accept(text string) bool {
	if !bytes.HasPrefix(s.ahead(len(text)), []byte(text)) {
		return false
	}
	s.pos += len(text)
	return true
}

// skipSpace returns the next byte that is not white space, leaving it unread.
// Joined files have byte order marks between records, and text pasted from a
// web page is indented with no-break spaces, so both count as white space.
func (s *source) skipSpace() int {
	for {
		switch c := s.peek(); c {
		case ' ', '\t':
			s.pos++
		case '\n':
			s.pos++
			s.line++
		case '\r':
			s.pos++
			s.line++
			s.accept("\n")
		default:
			if c < 0x80 || !s.accept(bom) && !s.accept("\u00a0") {
				return c
			}
		}
	}
}

// skipLine moves to the end of the line.
func (s *source) skipLine() {
	for c := s.peek(); c != eof && c != '\n' && c != '\r'; c = s.peek() {
		s.pos++
	}
}

func (s *source) beginRecord() {
	s.inRecord, s.recordStart, s.recordLine = true, s.base+int64(s.pos), s.line
}

func (s *source) endRecord() { s.inRecord = false }

// withinLimit reports whether the current record may go on. If not, the text
// ends here with an error.
func (s *source) withinLimit() bool {
	if !s.inRecord || s.base+int64(s.pos)-s.recordStart <= int64(s.limit) {
		return true
	}
	s.buf = s.buf[:s.pos]
	s.err = &Error{
		Line:  s.recordLine,
		Cause: "the object is larger than the limit of " + size(s.limit),
		Hint:  "keep large content in files of its own, and refer to them by path",
	}
	return false
}

// failed returns the error that has cut the text short, once it is reached.
func (s *source) failed() error {
	if s.pos < len(s.buf) || errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

func size(n int) string {
	if n > 0 && n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
