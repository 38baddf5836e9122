package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	bom       = "\uFEFF"
	chunkSize = 4096
	saveAs    = "save the file as UTF-8"
)

// Decode returns the text of r as valid UTF-8, without a leading byte order
// mark. It reads UTF-8, UTF-16 of either byte order with or without a mark, and
// Windows-1252. Text that fits no one of these, such as a mix of UTF-8 and
// Windows-1252, is delivered up to the fault and then fails with an [*Error].
func Decode(r io.Reader) io.Reader {
	return &decoder{src: bufio.NewReaderSize(r, chunkSize)}
}

// An encoding appends to dst the UTF-8 for the start of src, and says how many
// bytes it used. Unless atEOF, it leaves a character that may be incomplete.
// Its errors have no line.
type encoding interface {
	convert(dst, src []byte, atEOF bool) (out []byte, used int, fault *Error)
}

type decoder struct {
	src     *bufio.Reader
	enc     encoding // nil until the first chunk is seen
	chunk   []byte
	unread  []byte // the end of chunk
	err     error  // due once unread is empty
	breaks  int
	afterCR bool
}

func (d *decoder) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		d.err = d.nextChunk()
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *decoder) nextChunk() error {
	src, readErr := d.src.Peek(chunkSize)
	var mark int
	if d.enc == nil {
		if bytes.HasPrefix(src, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(src, []byte("\x00\x00\xfe\xff")) {
			return &Error{Line: 1, Cause: "the file is UTF-32", Hint: saveAs}
		}
		d.enc, mark = detect(src)
	}
	out, used, fault := d.enc.convert(d.chunk[:0], src[mark:], errors.Is(readErr, io.EOF))
	d.chunk, d.unread = out, out
	d.countBreaks(out)
	if fault != nil {
		fault.Line = d.breaks + 1
		return fault
	}
	if readErr != nil {
		return readErr
	}
	_, err := d.src.Discard(mark + used)
	return err
}

func (d *decoder) countBreaks(text []byte) {
	if len(text) == 0 {
		return
	}
	d.breaks += bytes.Count(text, []byte("\n"))
	if crs := bytes.Count(text, []byte("\r")); crs > 0 {
		d.breaks += crs - bytes.Count(text, []byte("\r\n"))
	}
	if d.afterCR && text[0] == '\n' {
		d.breaks--
	}
	d.afterCR = text[len(text)-1] == '\r'
}

// detect returns the encoding of a file that starts with head, and the length
// of its byte order mark.
func detect(head []byte) (enc encoding, mark int) {
	switch {
	case bytes.HasPrefix(head, []byte(bom)):
		return &bytewise{known: isUTF8}, len(bom)
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return utf16LE(), 2
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return utf16BE(), 2
	}
	if wide, ok := guessUTF16(head); ok {
		return wide, 0
	}
	return &bytewise{}, 0
}
