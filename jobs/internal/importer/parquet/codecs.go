package parquet

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// codecs decompresses pages, and never to more than the size that their header states.
type codecs struct {
	zstd *zstd.Decoder // made when it is first needed
}

func (c *codecs) close() {
	if c.zstd != nil {
		c.zstd.Close()
	}
}

func (c *codecs) decompress(codec format.CompressionCodec, stored []byte, size int) ([]byte, error) {
	if codec == format.Uncompressed {
		return stored, nil
	}
	if size == 0 {
		return nil, nil
	}
	var decode func(page, stored []byte) (int, error)
	switch codec {
	case format.Snappy:
		decode = decodeSnappy
	case format.Gzip:
		decode = decodeGzip
	case format.Brotli:
		decode = decodeBrotli
	case format.Zstd:
		decode = c.decodeZstd
	case format.Lz4Raw:
		decode = decodeLZ4
	case format.Lz4:
		decode = decodeOldLZ4
	default:
		return nil, unsupported("the codec " + codec.String())
	}
	page := make([]byte, size)
	n, err := decode(page, stored)
	if err != nil || n != size {
		return nil, damaged("a page cannot be decompressed as %s", codec)
	}
	return page, nil
}

func decodeSnappy(page, stored []byte) (int, error) {
	n, err := snappy.DecodedLen(stored)
	if err != nil || n != len(page) {
		return n, err
	}
	_, err = snappy.Decode(page, stored)
	return n, err
}

func decodeGzip(page, stored []byte) (int, error) {
	r, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil {
		return 0, err
	}
	return readToEnd(page, r)
}

func decodeBrotli(page, stored []byte) (int, error) {
	return readToEnd(page, brotli.NewReader(bytes.NewReader(stored)))
}

// readToEnd tries for a byte beyond page, so that r checks its checksum and a longer stream shows.
func readToEnd(page []byte, r io.Reader) (int, error) {
	n, err := io.ReadFull(r, page)
	if err != nil {
		return n, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return n + int(more), err
}

func (c *codecs) decodeZstd(page, stored []byte) (int, error) {
	if c.zstd == nil {
		var err error
		c.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return 0, err
		}
	}
	decoded, err := c.zstd.DecodeAll(stored, page[:0])
	// The library moves to a larger buffer if it wants room to work in.
	copy(page, decoded)
	return len(decoded), err
}

func decodeLZ4(page, stored []byte) (int, error) { return lz4.UncompressBlock(stored, page) }

// decodeOldLZ4 reads what Hadoop means by the codec: blocks with their two sizes before them. Other
// writers mean one bare block.
func decodeOldLZ4(page, stored []byte) (int, error) {
	filled := 0
	for rest := input(stored); len(rest) > 0; {
		sizes, err := rest.take(8)
		if err != nil {
			return decodeLZ4(page, stored)
		}
		block, err := rest.take(int(binary.BigEndian.Uint32(sizes[4:])))
		if err != nil {
			return decodeLZ4(page, stored)
		}
		n, err := decodeLZ4(page[filled:], block)
		if err != nil || n != int(binary.BigEndian.Uint32(sizes)) {
			return decodeLZ4(page, stored)
		}
		filled += n
	}
	return filled, nil
}
