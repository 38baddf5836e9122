package importer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/textfile"
)

const (
	headSize  = 256 << 10
	sniffSize = 512
	gzipMagic = "\x1f\x8b"
)

func inputTooLarge() error {
	return fileError("the data is larger than the import limit of 4 GiB", "split the file")
}

// input is a file, decompressed and decoded.
type input struct {
	decoded *textfile.Text
	text    *bufio.Reader
	head    []byte // the start of text; valid until text is read
}

// openText reads text in the encoding with that name, or else as [textfile.Decode] does.
func openText(r io.Reader, encodingName string) (input, error) {
	stated, err := findEncoding(encodingName)
	if err != nil {
		return input{}, err
	}
	raw := bufio.NewReader(&limitedReader{r: r, left: maxInput})
	start, err := peek(raw, sniffSize)
	if err != nil {
		return input{}, err
	}
	if isParquet(start) {
		return input{}, parquetStreamError()
	}
	hasControls := bytes.ContainsFunc(start, func(r rune) bool { return r < '\t' }) && start[0] < 0xFE // no UTF-16 mark
	decoded := textfile.DecodeAs(raw, stated)
	text := bufio.NewReaderSize(decoded, headSize)
	head, err := peek(text, headSize)
	e, undecodable := errors.AsType[*textfile.Error](err)
	// One NUL may be a stray one in text, which is refused with its line.
	if undecodable && hasControls || bytes.Count(head[:min(len(head), sniffSize)], []byte{0}) > 1 {
		return input{}, fileError("the file is binary, not text",
			"save a workbook as CSV UTF-8, unpack an archive, or export the data as JSONL or Parquet")
	}
	if undecodable && stated == nil {
		e.Hint = "name the file's encoding with --encoding; otherwise: " + e.Hint
	}
	return input{decoded: decoded, text: text, head: head}, err
}

// findEncoding returns nil for no name.
func findEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		return nil, diag.Usage.Errorf("unknown encoding %.40q", name).
			Hintf("use a name that browsers know, such as utf-8, windows-1251, iso-8859-2, shift_jis, gbk or euc-kr")
	}
	return found, nil
}

// peek returns the next n bytes, or all that are left.
func peek(r *bufio.Reader, n int) ([]byte, error) {
	head, err := r.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// decompress returns the content of the file r, which is read through raw.
func decompress(r io.Reader, raw *bufio.Reader) (io.Reader, error) {
	magic, err := peek(raw, len(gzipMagic))
	if err != nil {
		return nil, err
	}
	if string(magic) == gzipMagic {
		return gzip.NewReader(raw)
	}
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > maxInput {
			return nil, inputTooLarge()
		}
	}
	return raw, nil
}

// limitedReader fails, where an io.LimitedReader would pretend that the data ends.
type limitedReader struct {
	r    io.Reader
	left int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	l.left -= int64(n)
	if l.left < 0 {
		return 0, inputTooLarge()
	}
	return n, err
}
