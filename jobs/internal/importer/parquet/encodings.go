package parquet

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// A decoder returns the next value of a page as the plain encoding has it, but a boolean as one byte
// and a byte array without its length.
type decoder func() ([]byte, error)

// newDecoder reads nothing until a value is asked for, since a page of nulls may have no data at all.
func (c *column) newDecoder(encoding format.Encoding, data input) decoder {
	var next decoder
	return func() ([]byte, error) {
		if next == nil {
			var err error
			next, err = c.startDecoder(encoding, data)
			if err != nil {
				return nil, err
			}
		}
		return next()
	}
}

func (c *column) startDecoder(encoding format.Encoding, data input) (decoder, error) {
	width := c.leaf.width()
	switch {
	case encoding == format.Plain:
		return plainDecoder(c.leaf, data), nil
	case encoding == format.RLEDictionary, encoding == format.PlainDictionary: //nolint:staticcheck // files still use it
		return dictionaryDecoder(c.dictionary, data)
	case encoding == format.RLE && c.leaf.Type.V == format.Boolean:
		runs, err := data.takePrefixed()
		return integerDecoder((&runDecoder{rest: runs, width: 1}).next, width), err
	case encoding == format.DeltaBinaryPacked && (width == 4 || width == 8):
		deltas, _, err := newDeltaDecoder(data)
		return integerDecoder(deltas.next, width), err
	case encoding == format.DeltaLengthByteArray:
		return deltaLengthDecoder(data)
	case encoding == format.DeltaByteArray:
		return prefixDecoder(data)
	case encoding == format.ByteStreamSplit && width > 0:
		return splitDecoder(data, width), nil
	}
	return nil, unsupported("the encoding " + encoding.String() + " for " + c.leaf.Type.V.String())
}

func plainDecoder(leaf *node, data input) decoder {
	switch leaf.Type.V {
	case format.Boolean:
		packed := packedBits{data: data, width: 1}
		return integerDecoder(packed.next, 1)
	case format.ByteArray:
		return data.takePrefixed
	}
	width := leaf.width()
	return func() ([]byte, error) { return data.take(width) }
}

func integerDecoder(next func() (uint64, error), width int) decoder {
	return func() ([]byte, error) {
		n, err := next()
		return binary.LittleEndian.AppendUint64(nil, n)[:width], err
	}
}

func dictionaryDecoder(dictionary [][]byte, data input) (decoder, error) {
	width, err := data.take(1)
	if err != nil {
		return nil, err
	}
	indexes := runDecoder{rest: data, width: int(width[0])}
	return func() ([]byte, error) {
		i, err := indexes.next()
		if err != nil {
			return nil, err
		}
		if i >= uint64(len(dictionary)) {
			return nil, damaged("a value is not in its dictionary")
		}
		return dictionary[i], nil
	}, nil
}

// deltaLengthDecoder reads the lengths of all values, and then their bytes.
func deltaLengthDecoder(data input) (decoder, error) {
	lengths, rest, err := newDeltaDecoder(data)
	return func() ([]byte, error) {
		length, err := lengths.next()
		if err != nil {
			return nil, err
		}
		return rest.take(int(uint32(length)))
	}, err
}

// prefixDecoder reads how much each value shares with the one before it, and then the rest of each.
func prefixDecoder(data input) (decoder, error) {
	prefixes, rest, err := newDeltaDecoder(data)
	if err != nil {
		return nil, err
	}
	suffixes, err := deltaLengthDecoder(rest)
	var last []byte
	return func() ([]byte, error) {
		shared, err := prefixes.next()
		if err != nil {
			return nil, err
		}
		if int(uint32(shared)) > len(last) {
			return nil, damaged("a value shares more than all of the one before it")
		}
		suffix, err := suffixes()
		last = slices.Concat(last[:uint32(shared)], suffix)
		return last, err
	}, err
}

// splitDecoder reads the first bytes of all values, then their second bytes, and so on.
func splitDecoder(data []byte, width int) decoder {
	count, i := len(data)/width, 0
	return func() ([]byte, error) {
		if i == count {
			return nil, io.ErrUnexpectedEOF
		}
		raw := make([]byte, width)
		for stream := range raw {
			raw[stream] = data[stream*count+i]
		}
		i++
		return raw, nil
	}
}
