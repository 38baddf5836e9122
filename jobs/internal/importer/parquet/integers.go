package parquet

import (
	"encoding/binary"
	"io"
)

// maxCount is beyond any count in a page, and keeps sums and products of counts from overflowing.
const maxCount = 1 << 32

// input is what is left of a page.
type input []byte

func (in *input) take(n int) ([]byte, error) {
	if n < 0 || n > len(*in) {
		return nil, io.ErrUnexpectedEOF
	}
	taken := (*in)[:n]
	*in = (*in)[n:]
	return taken, nil
}

// takeUpTo is for packed bits, whose padding at the end of a page some writers leave out.
func (in *input) takeUpTo(n int) []byte {
	taken, _ := in.take(min(n, len(*in)))
	return taken
}

// takePrefixed takes a length of four bytes, and then so many.
func (in *input) takePrefixed() ([]byte, error) {
	length, err := in.take(4)
	if err != nil {
		return nil, err
	}
	return in.take(int(binary.LittleEndian.Uint32(length)))
}

func (in *input) takeCount() (int, error) {
	count, n := binary.Uvarint(*in)
	if n <= 0 || count > maxCount {
		return 0, io.ErrUnexpectedEOF
	}
	*in = (*in)[n:]
	return int(count), nil
}

// takeSigned returns the two's complement, in which sums wrap around as the format wants.
func (in *input) takeSigned() (uint64, error) {
	signed, n := binary.Varint(*in)
	if n <= 0 {
		return 0, io.ErrUnexpectedEOF
	}
	*in = (*in)[n:]
	return uint64(signed), nil
}

// packedBits reads integers of width bits each, from the lowest bit of each byte up.
type packedBits struct {
	data      []byte
	width, at int
}

func (p *packedBits) next() (uint64, error) {
	if p.at+p.width > 8*len(p.data) {
		return 0, io.ErrUnexpectedEOF
	}
	var n uint64
	for got := 0; got < p.width; {
		shift := p.at % 8
		count := min(8-shift, p.width-got)
		n |= uint64(p.data[p.at/8]) >> shift & (1<<count - 1) << got
		got, p.at = got+count, p.at+count
	}
	return n, nil
}

// A runDecoder reads the encoding RLE: runs of one repeated integer, and runs of packed ones.
type runDecoder struct {
	rest  input
	width int // in bits

	left     int // in the current run
	repeated bool
	packed   packedBits
}

func (d *runDecoder) next() (uint64, error) {
	if d.width == 0 {
		return 0, nil
	}
	for d.left == 0 {
		header, err := d.rest.takeCount()
		if err != nil {
			return 0, err
		}
		count, size := header>>1, (d.width+7)/8
		d.repeated = header&1 == 0
		if !d.repeated {
			count, size = 8*count, count*d.width
		}
		d.left, d.packed = count, packedBits{data: d.rest.takeUpTo(size), width: d.width}
	}
	d.left--
	if d.repeated {
		d.packed.at = 0
	}
	return d.packed.next()
}

// A deltaDecoder reads the encoding DELTA_BINARY_PACKED: a first integer, then the differences, in
// blocks. A block has its least difference, and miniblocks that pack what exceeds that.
type deltaDecoder struct {
	rest                      input
	miniblocks, miniblockSize int
	left                      int // integers
	last                      uint64
	started                   bool

	// Of the current block.
	least           uint64
	widths          []byte // of the miniblocks to come
	packed          packedBits
	leftInMiniblock int
}

// newDeltaDecoder also returns what follows the integers in data.
func newDeltaDecoder(data input) (*deltaDecoder, input, error) {
	var counts [3]int
	for i := range counts {
		var err error
		counts[i], err = data.takeCount()
		if err != nil {
			return nil, nil, err
		}
	}
	blockSize, miniblocks, total := counts[0], counts[1], counts[2]
	first, err := data.takeSigned()
	if err != nil {
		return nil, nil, err
	}
	if miniblocks == 0 || blockSize == 0 || blockSize%(8*miniblocks) != 0 {
		return nil, nil, damaged("a page has blocks of an impossible size")
	}
	d := deltaDecoder{rest: data, miniblocks: miniblocks, miniblockSize: blockSize / miniblocks, left: total, last: first}
	end := d
	for passed := 1; passed < total; passed += d.miniblockSize {
		if err := end.startMiniblock(); err != nil {
			return nil, nil, err
		}
	}
	return &d, end.rest, nil
}

func (d *deltaDecoder) startMiniblock() (err error) {
	if len(d.widths) == 0 {
		d.least, err = d.rest.takeSigned()
		if err != nil {
			return err
		}
		d.widths, err = d.rest.take(d.miniblocks)
		if err != nil {
			return err
		}
	}
	width := int(d.widths[0])
	d.widths, d.leftInMiniblock = d.widths[1:], d.miniblockSize
	d.packed = packedBits{data: d.rest.takeUpTo(d.miniblockSize / 8 * width), width: width}
	return nil
}

func (d *deltaDecoder) next() (uint64, error) {
	if d.left == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	d.left--
	if !d.started {
		d.started = true
		return d.last, nil
	}
	if d.leftInMiniblock == 0 {
		if err := d.startMiniblock(); err != nil {
			return 0, err
		}
	}
	d.leftInMiniblock--
	excess, err := d.packed.next()
	d.last += d.least + excess
	return d.last, err
}
