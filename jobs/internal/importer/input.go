package importer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"evalctl/jobs/internal/textfile"
)

const (
	headSize  = 256 << 10
	sniffSize = 512
	gzipMagic = "\x1f\x8b"
)

var (
	errTooLarge = errors.New("the data is larger than the import limit of 4 GiB; split the file")
	errNotText  = errors.New("the file is binary, not text; save a workbook as CSV UTF-8, unpack an archive, " +
		"or export the data as JSONL")
)

// input is a file, decompressed and decoded.
type input struct {
	text *bufio.Reader
	head []byte // the start of text; valid until text is read
}

func open(r io.Reader) (input, error) {
	data, err := decompress(r)
	if err != nil {
		return input{}, err
	}
	raw := bufio.NewReader(&limitedReader{r: data, left: maxInput})
	start, err := peek(raw, sniffSize)
	if err != nil {
		return input{}, err
	}
	hasControls := bytes.ContainsFunc(start, func(r rune) bool { return r < '\t' }) && start[0] < 0xFE // no UTF-16 mark
	text := bufio.NewReaderSize(textfile.Decode(raw), headSize)
	head, err := peek(text, headSize)
	_, undecodable := errors.AsType[*textfile.Error](err)
	// One NUL may be a stray one in text, which is refused with its line.
	if undecodable && hasControls || bytes.Count(head[:min(len(head), sniffSize)], []byte{0}) > 1 {
		return input{}, errNotText
	}
	return input{text: text, head: head}, err
}

// peek returns the next n bytes, or all that are left.
func peek(r *bufio.Reader, n int) ([]byte, error) {
	head, err := r.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

func (in input) format(o Options) string {
	if o.Format != "" {
		return o.Format
	}
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(o.Name), ".gz")) {
	case ".jsonl", ".ndjson", ".json":
		return "json"
	case ".csv":
		return "csv"
	case ".tsv", ".tab":
		return "tsv"
	}
	if start := bytes.TrimSpace(in.head); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		return "json"
	}
	return "csv"
}

func decompress(r io.Reader) (io.Reader, error) {
	raw := bufio.NewReader(r)
	magic, err := peek(raw, len(gzipMagic))
	if err != nil {
		return nil, err
	}
	if string(magic) == gzipMagic {
		return gzip.NewReader(raw)
	}
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > maxInput {
			return nil, errTooLarge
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
		return 0, errTooLarge
	}
	return n, err
}
