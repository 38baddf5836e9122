package importer

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"evalctl/jobs/suite/textfile"
)

const (
	headSize  = 256 << 10
	magicSize = 512
	gzipMagic = "\x1f\x8b"
)

var errTooLarge = errors.New("the data is larger than the import limit of 4 GiB; split the file")

// input is a file, decompressed and decoded.
type input struct {
	text *bufio.Reader
	head []byte // the start of text; valid until text is read
}

func open(r io.Reader) (input, error) {
	raw, err := decompress(r)
	if err != nil {
		return input{}, err
	}
	magic, err := peek(raw, magicSize)
	if err != nil {
		return input{}, err
	}
	if err := refuseKnownBinary(string(magic)); err != nil {
		return input{}, err
	}
	unmarkedNUL := bytes.IndexByte(magic, 0) >= 0 && magic[0] < 0xFE

	text := bufio.NewReaderSize(textfile.Decode(&capped{r: raw, left: maxInput}), headSize)
	head, err := peek(text, headSize)
	var undecodable *textfile.Error
	if bytes.Count(head[:min(len(head), magicSize)], []byte{0}) > 1 || unmarkedNUL && errors.As(err, &undecodable) {
		return input{}, errors.New("the file is binary, not text; export the data as JSONL or CSV")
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

func decompress(r io.Reader) (*bufio.Reader, error) {
	raw := bufio.NewReader(r)
	magic, err := peek(raw, len(gzipMagic))
	switch {
	case err != nil:
		return nil, err
	case string(magic) == gzipMagic:
		z, err := gzip.NewReader(raw)
		return bufio.NewReader(gunzip{z}), explainGzip(err)
	case knownSize(r) > maxInput:
		return nil, errTooLarge
	}
	return raw, nil
}

// knownSize returns the size of r if it is a file, else 0.
func knownSize(r io.Reader) int64 {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil {
			return info.Size()
		}
	}
	return 0
}

type gunzip struct{ z *gzip.Reader }

func (g gunzip) Read(p []byte) (int, error) {
	n, err := g.z.Read(p)
	return n, explainGzip(err)
}

func explainGzip(err error) error {
	var corrupt flate.CorruptInputError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip data is truncated; download or compress the file again")
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader), errors.As(err, &corrupt):
		return fmt.Errorf("the gzip data is damaged (%w); download or compress the file again", err)
	}
	return err
}

// capped fails, where an io.LimitedReader would pretend that the data ends.
type capped struct {
	r    io.Reader
	left int64
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.left -= int64(n); c.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}

func refuseKnownBinary(head string) error {
	const (
		sheet  = "save the sheet as CSV UTF-8"
		export = "export the data as JSONL or CSV"
		unpack = "unpack it and import the file inside"
	)
	for _, kind := range []struct {
		offset              int
		magic, name, advice string
	}{
		{0, "PK\x03\x04", "a workbook (xlsx, ods) or a zip archive", sheet + ", or " + unpack},
		{0, "\xd0\xcf\x11\xe0", "an Excel workbook (xls)", sheet},
		{0, "PAR1\x15", "a Parquet file", export},
		{0, "ARROW1\x00", "an Arrow file", export},
		{0, "SQLite format 3\x00", "an SQLite database", export},
		{0, "%PDF-", "a PDF document", export},
		{0, "\x28\xb5\x2f\xfd", "compressed with zstd", unpack},
		{0, "\xfd7zXZ\x00", "compressed with xz", unpack},
		{4, "1AY&SY", "compressed with bzip2", unpack},
		{0, gzipMagic, "compressed twice with gzip", unpack},
		{0, "7z\xbc\xaf", "a 7z archive", unpack},
		{257, "ustar\x00", "a tar archive", unpack},
		{257, "ustar  \x00", "a tar archive", unpack},
	} {
		if strings.HasPrefix(head[min(kind.offset, len(head)):], kind.magic) {
			return fmt.Errorf("the file is %s, not text; %s", kind.name, kind.advice)
		}
	}
	return nil
}
