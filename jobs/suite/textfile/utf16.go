package textfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// wide is UTF-16. The decoder in x/text would turn damage into U+FFFD unasked.
type wide struct{ order binary.ByteOrder }

func utf16LE() wide { return wide{binary.LittleEndian} }
func utf16BE() wide { return wide{binary.BigEndian} }

func (w wide) convert(dst, src []byte, atEOF bool) ([]byte, int, *Error) {
	i := 0
	for i+2 <= len(src) {
		r, size := rune(w.order.Uint16(src[i:])), 2
		if utf16.IsSurrogate(r) {
			if i+4 > len(src) {
				break
			}
			r, size = utf16.DecodeRune(r, rune(w.order.Uint16(src[i+2:]))), 4
			if r == utf8.RuneError {
				return dst, i, &Error{Cause: "the UTF-16 text holds half of a surrogate pair", Hint: "retype the damaged character and " + saveAs}
			}
		}
		dst = utf8.AppendRune(dst, r)
		i += size
	}
	if atEOF && i < len(src) {
		return dst, i, &Error{Cause: "the UTF-16 text ends in the middle of a character", Hint: "check that the file is whole, and " + saveAs}
	}
	return dst, i, nil
}

// guessUTF16 recognises UTF-16 without a mark by the zero bytes of its ASCII
// characters. One stray NUL in other text is too little: it takes one ASCII
// character in eight, or an ASCII start and at least one more.
func guessUTF16(head []byte) (wide, bool) {
	if bytes.IndexByte(head, 0) < 0 {
		return wide{}, false
	}
	w := utf16LE()
	if utf16BE().countASCII(head) > w.countASCII(head) {
		w = utf16BE()
	}
	ascii, units := w.countASCII(head), len(head)/2
	return w, ascii >= 2 && (ascii*8 >= units || w.countASCII(head[:2]) == 1)
}

func (w wide) countASCII(src []byte) int {
	n := 0
	for ; len(src) >= 2; src = src[2:] {
		if unit := w.order.Uint16(src); unit > 0 && unit < utf8.RuneSelf {
			n++
		}
	}
	return n
}
