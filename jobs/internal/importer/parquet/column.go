package parquet

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

const (
	headerBufferSize = 256
	// entryBytes is the memory that an entry of a dictionary takes besides its text.
	entryBytes = 24
)

// A column reads the entries of one leaf in one row group.
type column struct {
	file  *File
	leaf  *node
	codec format.CompressionCodec
	pages *bufio.Reader

	dictionary [][]byte
	// Of the current page.
	left                     int32 // entries
	heldBytes                int64
	repetitions, definitions runDecoder
	values                   decoder

	// Of the next entry, unless the column has ended.
	repetition, definition int
	ended                  bool
}

func newColumn(f *File, leaf *node, meta chunkMeta) *column {
	chunk := io.NewSectionReader(f.source, meta.start(), meta.CompressedSize)
	return &column{file: f, leaf: leaf, codec: meta.Codec, pages: bufio.NewReaderSize(chunk, headerBufferSize)}
}

// take passes the next entry, which must have those levels. It returns the value, if there is one, as
// the plain encoding has it.
func (c *column) take(repetition, definition int) (raw []byte, err error) {
	if c.ended || c.repetition != repetition || c.definition != definition {
		return nil, damaged("the column %.80q does not fit the rows", c.leaf.path())
	}
	if definition == c.leaf.definition {
		raw, err = c.values()
		if err != nil {
			return nil, err
		}
		if width := c.leaf.width(); width > 0 && len(raw) != width {
			return nil, damaged("the column %.80q has a value of the wrong size", c.leaf.path())
		}
	}
	return raw, c.advance()
}

// advance reads the levels of the next entry.
func (c *column) advance() error {
	for c.left <= 0 {
		_, err := c.pages.Peek(1)
		if errors.Is(err, io.EOF) {
			c.ended = true
			return nil
		}
		if err != nil {
			return err
		}
		if err := c.readPage(); err != nil {
			return err
		}
	}
	c.left--
	repetition, err := c.repetitions.next()
	if err != nil {
		return err
	}
	definition, err := c.definitions.next()
	c.repetition, c.definition = int(repetition), int(definition)
	return err
}

func (c *column) readPage() error {
	var header pageHeader
	if err := decodeThrift(c.pages, &header, "the header of a page"); err != nil {
		return err
	}
	if header.CompressedSize < 0 || header.UncompressedSize < 0 {
		return damaged("a page has a negative size")
	}
	c.file.heldBytes -= c.heldBytes
	c.heldBytes = int64(max(header.CompressedSize, header.UncompressedSize))
	if err := c.file.hold(c.heldBytes); err != nil {
		return err
	}
	stored := make([]byte, header.CompressedSize)
	_, err := io.ReadFull(c.pages, stored)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	if header.CRC.Valid && uint32(header.CRC.V) != crc32.ChecksumIEEE(stored) {
		return damaged("a page of the column %.80q does not match its checksum", c.leaf.path())
	}
	switch header.Type {
	case format.DictionaryPage:
		return c.startDictionary(header, stored)
	case format.DataPage:
		return c.startPage(header, stored)
	case format.DataPageV2:
		return c.startPageV2(header, stored)
	}
	return nil // an index, which holds no values
}

// hold counts memory for a page against the limits.
func (f *File) hold(bytes int64) error {
	f.heldBytes += bytes
	f.decompressedBytes += bytes
	switch {
	case f.heldBytes > f.limits.PageBytes:
		return overLimit("the pages of the row are", f.limits.PageBytes,
			"write the file with smaller pages or row groups, or use fewer of its columns")
	case f.decompressedBytes > f.limits.TotalBytes:
		return f.tooLarge()
	}
	return nil
}

func (c *column) startDictionary(header pageHeader, stored []byte) error {
	data, err := c.file.codecs.decompress(c.codec, stored, int(header.UncompressedSize))
	if err != nil {
		return err
	}
	entries := max(header.Dictionary.NumValues, 0)
	c.heldBytes = 0 // it stays in memory until the row group ends
	if err := c.file.hold(int64(entries) * entryBytes); err != nil {
		return err
	}
	c.dictionary = make([][]byte, entries)
	next := plainDecoder(c.leaf, data)
	for i := range c.dictionary {
		c.dictionary[i], err = next()
		if err != nil {
			return err
		}
	}
	return nil
}

// startPage starts a page whose levels are compressed with its values, and each have their length before them.
func (c *column) startPage(header pageHeader, stored []byte) error {
	data, err := c.file.codecs.decompress(c.codec, stored, int(header.UncompressedSize))
	if err != nil {
		return err
	}
	rest := input(data)
	c.repetitions, err = takeLevels(&rest, c.leaf.repetition, header.Data.RepetitionEncoding)
	if err != nil {
		return err
	}
	c.definitions, err = takeLevels(&rest, c.leaf.definition, header.Data.DefinitionEncoding)
	if err != nil {
		return err
	}
	c.left, c.values = header.Data.NumValues, c.newDecoder(header.Data.Encoding, rest)
	return nil
}

func takeLevels(page *input, highest int, encoding format.Encoding) (runDecoder, error) {
	if highest == 0 {
		return newLevels(nil, 0), nil
	}
	if encoding != format.RLE {
		return runDecoder{}, unsupported("levels in the encoding " + encoding.String())
	}
	data, err := page.takePrefixed()
	return newLevels(data, highest), err
}

func newLevels(data []byte, highest int) runDecoder {
	return runDecoder{rest: data, width: bits.Len(uint(highest))}
}

// startPageV2 starts a page whose levels are not compressed, and have their lengths in the header.
func (c *column) startPageV2(header pageHeader, stored []byte) error {
	v2, rest := header.DataV2, input(stored)
	repetitions, err := rest.take(int(v2.RepetitionBytes))
	if err != nil {
		return err
	}
	definitions, err := rest.take(int(v2.DefinitionBytes))
	if err != nil {
		return err
	}
	if v2.IsCompressed.V || !v2.IsCompressed.Valid {
		size := int(header.UncompressedSize) - len(repetitions) - len(definitions)
		rest, err = c.file.codecs.decompress(c.codec, rest, max(size, 0))
		if err != nil {
			return err
		}
	}
	c.repetitions, c.definitions = newLevels(repetitions, c.leaf.repetition), newLevels(definitions, c.leaf.definition)
	c.left, c.values = v2.NumValues, c.newDecoder(v2.Encoding, rest)
	return nil
}
