package textfile

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// bytewise is UTF-8 or Windows-1252. They agree on ASCII, so the first other
// character decides, and the rest of the text has to bear it out.
type bytewise struct{ known charset }

type charset int

const (
	undecided charset = iota
	isUTF8
	isWindows1252
)

func (b *bytewise) convert(dst, src []byte, atEOF bool) ([]byte, int, *Error) {
	if b.known == isUTF8 && utf8.Valid(src) {
		return append(dst, src...), len(src), nil
	}
	i := 0
	for {
		start := i
		for i < len(src) && src[i] < utf8.RuneSelf {
			i++
		}
		dst = append(dst, src[start:i]...)
		if i == len(src) || !atEOF && !utf8.FullRune(src[i:]) {
			return dst, i, nil
		}
		r, size, fault := b.character(src[i:])
		if fault != nil {
			return dst, i, fault
		}
		dst = utf8.AppendRune(dst, r)
		i += size
	}
}

// character decodes the non-ASCII character that starts src.
func (b *bytewise) character(src []byte) (rune, int, *Error) {
	const mixed = "the file mixes encodings: retype that character, then " + saveAs
	r, size := utf8.DecodeRune(src)
	switch {
	case size > 1 && b.known != isWindows1252:
		b.known = isUTF8
		return r, size, nil
	case size > 1 && !endsWord(src[:size]):
		return 0, 0, &Error{Cause: fmt.Sprintf("%q is UTF-8, but earlier text is not", r), Hint: mixed}
	case b.known == isUTF8:
		return 0, 0, &Error{Cause: fmt.Sprintf("byte 0x%02X is not UTF-8, but earlier text is", src[0]), Hint: mixed}
	}
	b.known = isWindows1252
	if r = charmap.Windows1252.DecodeByte(src[0]); r == utf8.RuneError {
		return 0, 0, &Error{Cause: fmt.Sprintf("byte 0x%02X is neither UTF-8 nor Windows-1252", src[0]), Hint: saveAs}
	}
	return r, 1, nil
}

// endsWord reports whether seq, though valid UTF-8, is more likely a
// Windows-1252 letter followed by punctuation, as in „Fuß“ or “café…”.
func endsWord(seq []byte) bool {
	for _, c := range seq[1:] {
		if !strings.ContainsRune("‘’“”«»…–—®™\u00a0", charmap.Windows1252.DecodeByte(c)) {
			return false
		}
	}
	// Below 0xC6 start the accented Latin letters of UTF-8, and 0xE2 starts its
	// punctuation: those are the likelier reading.
	return seq[0] >= 0xC6 && seq[0] != 0xE2
}
