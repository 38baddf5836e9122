package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"evalctl/artifacts/diag"
)

const (
	bom       = "\uFEFF"
	headSize  = 4096 // how much isUTF16 looks at: all of a transform.Reader's buffer
	saveHint  = "save the file as UTF-8"
	halfHint  = "check that the file is whole, or retype that character; then " + saveHint
	mixedHint = "the file mixes encodings: retype that character, then " + saveHint
)

// Text is a decoded file. Whoever needs its [Text.Warnings] passes it to [Records] or [ReadObject].
type Text struct {
	io.Reader
	decoder decoder
}

// Warnings tells whether what was read so far of file was taken for Windows-1252, and from which
// line. Any other single-byte encoding would look the same. The caller knows the remedy.
func (t *Text) Warnings(file, remedy string) []diag.Warning {
	if t.decoder.assumedFrom == 0 {
		return nil
	}
	return []diag.Warning{diag.EncodingAssumed.Warnf(
		"%s:%d: the text is not UTF-8, and was read as Windows-1252; if it is in another encoding, %s",
		file, t.decoder.assumedFrom, remedy)}
}

// Decode returns the text of r as valid UTF-8, without a leading byte order mark. It reads UTF-8,
// UTF-16 of either byte order with or without a mark, and Windows-1252. Text that fits no one of
// these is delivered up to the first bad byte, and then fails with an [*Error].
//
// unicode.BOMOverride alone would misread the released encodings that have no mark.
func Decode(r io.Reader) *Text {
	if decoded, ok := r.(*Text); ok {
		return decoded
	}
	return DecodeAs(r, nil)
}

// DecodeAs is [Decode] for text in a stated encoding, unless that is nil or a byte order mark says otherwise.
func DecodeAs(r io.Reader, stated encoding.Encoding) *Text {
	t := &Text{decoder: decoder{encoding: stated}}
	t.Reader = transform.NewReader(r, &t.decoder)
	return t
}

type decoder struct {
	transform.NopResetter
	convert func(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) // nil until the head is read
	sawUTF8 bool
	// encoding is what fromEncoding reads, with the library's decoder for it.
	encoding encoding.Encoding
	library  transform.Transformer
	damage   Error // for bytes that are no text in encoding
	lines    lineCounter
	// assumedFrom is the line of the first byte that was read as Windows-1252, or 0.
	assumedFrom int
}

func (d *decoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	skipped := 0
	if d.convert == nil {
		if len(src) < headSize && !atEOF {
			return 0, 0, transform.ErrShortSrc
		}
		skipped, err = d.choose(src)
		if err != nil {
			return 0, 0, err
		}
	}
	nDst, nSrc, err = d.convert(dst, src[skipped:], atEOF)
	d.lines.add(dst[:nDst])
	if e, ok := errors.AsType[*Error](err); ok {
		e.Line = d.lines.breaks + 1
	}
	return nDst, skipped + nSrc, err
}

// choose sets convert by the head of the file, and returns the length of its byte order mark.
func (d *decoder) choose(head []byte) (int, error) {
	switch start := string(head); {
	case strings.HasPrefix(start, "\xff\xfe\x00\x00"), strings.HasPrefix(start, "\x00\x00\xfe\xff"):
		return 0, &Error{Line: 1, Cause: "the file is UTF-32", Hint: saveHint}
	case strings.HasPrefix(start, bom):
		d.convert, d.sawUTF8 = d.fromUTF8, true
		return len(bom), nil
	case strings.HasPrefix(start, "\xff\xfe"):
		d.useUTF16(unicode.LittleEndian)
		return 2, nil
	case strings.HasPrefix(start, "\xfe\xff"):
		d.useUTF16(unicode.BigEndian)
		return 2, nil
	case d.encoding != nil:
		d.use(d.encoding, Error{Cause: "the text is not in the stated encoding", Hint: "state another, or " + saveHint})
	case isUTF16(head, 0):
		d.useUTF16(unicode.LittleEndian)
	case isUTF16(head, 1):
		d.useUTF16(unicode.BigEndian)
	default:
		d.convert = d.fromUTF8
	}
	return 0, nil
}

func (d *decoder) useUTF16(order unicode.Endianness) {
	damage := Error{Cause: "the UTF-16 text holds half of a character", Hint: halfHint}
	d.use(unicode.UTF16(order, unicode.IgnoreBOM), damage)
}

func (d *decoder) use(e encoding.Encoding, damage Error) {
	d.convert, d.encoding, d.library, d.damage = d.fromEncoding, e, e.NewDecoder(), damage
}

// isUTF16 recognises UTF-16 without a mark by its ASCII characters, whose low byte is at index low
// of each pair. One stray NUL is too little: it takes one in eight, or an ASCII start and one more.
func isUTF16(head []byte, low int) bool {
	ascii, reversed := countASCII(head, low), countASCII(head, 1-low)
	if ascii < 2 || ascii < reversed || ascii == reversed && low == 1 {
		return false
	}
	return ascii*8 >= len(head)/2 || countASCII(head[:2], low) == 1
}

func countASCII(text []byte, low int) int {
	n := 0
	for ; len(text) >= 2; text = text[2:] {
		if text[1-low] == 0 && text[low] > 0 && text[low] < utf8.RuneSelf {
			n++
		}
	}
	return n
}

// fromEncoding refuses the damage that the library replaces with U+FFFD.
func (d *decoder) fromEncoding(dst, src []byte, atEOF bool) (int, int, error) {
	const replacement = "\uFFFD"
	nDst, nSrc, err := d.library.Transform(dst, src, atEOF)
	at := bytes.Index(dst[:nDst], []byte(replacement))
	if at < 0 {
		return nDst, nSrc, err
	}
	written, unwritable := d.encoding.NewEncoder().Bytes([]byte(replacement))
	if unwritable == nil && bytes.Contains(src, written) {
		return nDst, nSrc, err
	}
	return at, nSrc, &d.damage
}

// fromUTF8 falls back to Windows-1252 if the first character that is not ASCII is not UTF-8 either.
func (d *decoder) fromUTF8(dst, src []byte, atEOF bool) (int, int, error) {
	n, _, err := encoding.UTF8Validator.Transform(dst, src, atEOF)
	d.sawUTF8 = d.sawUTF8 || utf8.RuneCount(src[:n]) < n
	if !errors.Is(err, encoding.ErrInvalidUTF8) {
		return n, n, err
	}
	if d.sawUTF8 {
		cause := fmt.Sprintf("byte 0x%02X is not UTF-8, but earlier text is", src[n])
		return n, n, &Error{Cause: cause, Hint: mixedHint}
	}
	before := d.lines
	before.add(src[:n])
	d.convert, d.assumedFrom = fromWindows1252, before.breaks+1
	return fromWindows1252(dst, src, atEOF)
}

// fromWindows1252 refuses UTF-8, which the library's decoder would garble in silence.
func fromWindows1252(dst, src []byte, atEOF bool) (int, int, error) {
	n := 0
	for i, c := range src {
		r := charmap.Windows1252.DecodeByte(c)
		other, size := utf8.DecodeRune(src[i:])
		switch {
		case len(dst)-n < utf8.UTFMax:
			return n, i, transform.ErrShortDst
		case !atEOF && !utf8.FullRune(src[i:]):
			return n, i, transform.ErrShortSrc
		case size > 1 && !isLetterAndPunctuation(src[i:i+size]):
			return n, i, &Error{Cause: fmt.Sprintf("%q is UTF-8, but earlier text is not", other), Hint: mixedHint}
		case r == utf8.RuneError:
			return n, i, &Error{Cause: fmt.Sprintf("byte 0x%02X is neither UTF-8 nor Windows-1252", c), Hint: saveHint}
		}
		n += utf8.EncodeRune(dst[n:], r)
	}
	return n, len(src), nil
}

// isLetterAndPunctuation reports whether seq is valid UTF-8 only by chance, like the ends of „Fuß“
// and “café…”. Lead bytes below 0xC6, and 0xE2, start UTF-8's own Latin letters and punctuation.
func isLetterAndPunctuation(seq []byte) bool {
	for _, c := range seq[1:] {
		if !strings.ContainsRune("‘’“”«»…–—®™\u00a0", charmap.Windows1252.DecodeByte(c)) {
			return false
		}
	}
	return seq[0] >= 0xC6 && seq[0] != 0xE2
}
