package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Limits on the Thrift of a footer or a page header. They leave room for 100,000 columns or row groups.
const (
	maxFooterBytes = 64 << 20
	maxListItems   = 100_000
	maxAllItems    = 4_000_000
	maxOpenStructs = 3 * maxListItems
	maxNameBytes   = 64 << 10
)

// These are the parts of the format's structs that are used. The rest, such as statistics, is skipped
// and takes no memory.

type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	RowGroups []rowGroup             `thrift:"4,required"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1,required"`
	NumRows int64         `thrift:"3,required"`
}

type columnChunk struct {
	FilePath   string     `thrift:"1,optional"`
	MetaData   chunkMeta  `thrift:"3,optional"`
	Encryption *encrypted `thrift:"8,optional"`
}

type encrypted struct{}

type chunkMeta struct {
	Codec                format.CompressionCodec `thrift:"4,required"`
	UncompressedSize     int64                   `thrift:"6,required"`
	CompressedSize       int64                   `thrift:"7,required"`
	DataPageOffset       int64                   `thrift:"9,required"`
	DictionaryPageOffset int64                   `thrift:"11,optional"`
}

func (m chunkMeta) start() int64 {
	if m.DictionaryPageOffset > 0 && m.DictionaryPageOffset < m.DataPageOffset {
		return m.DictionaryPageOffset
	}
	return m.DataPageOffset
}

type pageHeader struct {
	Type             format.PageType    `thrift:"1,required"`
	UncompressedSize int32              `thrift:"2,required"`
	CompressedSize   int32              `thrift:"3,required"`
	CRC              thrift.Null[int32] `thrift:"4,optional"`
	Data             dataHeader         `thrift:"5,optional"`
	Dictionary       dictionaryHeader   `thrift:"7,optional"`
	DataV2           dataHeaderV2       `thrift:"8,optional"`
}

type dataHeader struct {
	NumValues          int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
}

type dictionaryHeader struct {
	NumValues int32 `thrift:"1,required"`
}

type dataHeaderV2 struct {
	NumValues       int32             `thrift:"1,required"`
	Encoding        format.Encoding   `thrift:"4,required"`
	DefinitionBytes int32             `thrift:"5,required"`
	RepetitionBytes int32             `thrift:"6,required"`
	IsCompressed    thrift.Null[bool] `thrift:"7,optional"`
}

func readFooter(source io.ReaderAt, size int64) (footer, error) {
	var tail [8]byte // the length of the footer, and the magic
	if size >= int64(len(Magic)+len(tail)) {
		if n, err := source.ReadAt(tail[:], size-8); n < len(tail) {
			return footer{}, err
		}
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == "PARE":
		return footer{}, unsupported("encryption")
	case string(tail[4:]) != Magic:
		return footer{}, &Error{"the file does not end as Parquet does", "check that it is Parquet, and is whole"}
	case length > size-8:
		return footer{}, damaged("its footer is longer than the file")
	case length > maxFooterBytes:
		return footer{}, overLimit("the footer is", maxFooterBytes, rewriteHint)
	}
	var f footer
	err := decodeThrift(bufio.NewReader(io.NewSectionReader(source, size-8-length, length)), &f, "its footer")
	return f, err
}

// decodeThrift reads one struct, which a message calls what.
func decodeThrift(r *bufio.Reader, into any, what string) error {
	compact := new(thrift.CompactProtocol).NewReader(r)
	err := thrift.NewDecoder(&boundedThrift{thriftReader: compact, bytes: r}).Decode(into)
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed
	}
	if errors.Is(err, errThriftLimit) {
		return damaged("%s has more parts than the limit", what)
	}
	return damaged("%s cannot be decoded", what)
}

var errThriftLimit = errors.New("over a limit")

// thriftReader lets the interface be embedded, although it has a method of its own name.
type thriftReader = thrift.Reader

// boundedThrift checks the sizes for which the library allocates, and the nesting into which it recurses.
type boundedThrift struct {
	thriftReader
	bytes io.Reader
	items int // of all lists
	open  int // structs that are announced and have not ended, which is at least the depth
}

func (b *boundedThrift) ReadField() (thrift.Field, error) {
	field, err := b.thriftReader.ReadField()
	switch {
	case err != nil:
		return field, err
	case field.Type == thrift.STRUCT:
		b.open++
	case field.Type == thrift.STOP:
		b.open--
	}
	// Parquet has no sets and no maps.
	if b.open > maxOpenStructs || field.Type == thrift.SET || field.Type == thrift.MAP {
		return field, errThriftLimit
	}
	return field, nil
}

func (b *boundedThrift) ReadList() (thrift.List, error) {
	list, err := b.thriftReader.ReadList()
	if err != nil {
		return list, err
	}
	b.items += int(list.Size)
	if list.Type == thrift.STRUCT {
		b.open += int(list.Size)
	}
	isNested := list.Type == thrift.LIST || list.Type == thrift.SET || list.Type == thrift.MAP
	if list.Size > maxListItems || b.items > maxAllItems || isNested {
		return list, errThriftLimit
	}
	return list, nil
}

func (b *boundedThrift) ReadString() (string, error) {
	n, err := b.ReadLength()
	if err != nil {
		return "", err
	}
	if n > maxNameBytes {
		return "", errThriftLimit
	}
	text := make([]byte, n)
	_, err = io.ReadFull(b.bytes, text)
	return string(text), err
}
