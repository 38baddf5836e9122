package textfile

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	noBreakSpace = "\u00a0"
	// space also has the byte order marks between joined files, and the no-break spaces that indent
	// text pasted from a web page.
	space       = " \t\r\n" + noBreakSpace + bom
	punctuation = "{}[],:"
)

// A splitter finds where each object ends, and leaves checking it to jsontext. The library cannot
// split too: it refuses trailing commas, and cannot go on after a bad line. hujson takes only one
// value, has no limit on nesting, and allows comments, which a released worker could not read.
type splitter struct {
	depth   int  // how deeply the last object nests
	partial bool // the text ended in the middle of the last token
	first   byte // of the last token, also one that grew too long
	// fine splits an object too: into punctuation, strings and other words.
	fine bool
}

// split is a [bufio.SplitFunc]. A token is white space, a comma, a square bracket, an object, or
// else the rest of the line.
func (s *splitter) split(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	s.first = data[0]
	n := spaceLen(data)
	switch {
	case n > 0:
	case s.fine:
		n = fineLen(data)
	case data[0] == '{':
		n = s.objectLen(data)
	case data[0] == '[' || data[0] == ']' || data[0] == ',':
		n = 1
	default:
		n = bytes.IndexAny(data, "\r\n")
	}
	s.partial = n < 0
	if s.partial && !atEOF {
		return 0, nil, nil
	}
	if s.partial {
		n = len(data)
	}
	return n, data[:n], nil
}

// spaceLen returns the length of the space that starts data.
func spaceLen(data []byte) int {
	n := 0
	for n < len(data) {
		switch {
		case data[n] == ' ' || data[n] == '\n' || data[n] == '\r' || data[n] == '\t':
			n++
		case bytes.HasPrefix(data[n:], []byte(noBreakSpace)):
			n += len(noBreakSpace)
		case bytes.HasPrefix(data[n:], []byte(bom)):
			n += len(bom)
		default:
			return n
		}
	}
	return n
}

// fineLen returns the length of the punctuation, string or word that starts data, or -1 if it may go on.
func fineLen(data []byte) int {
	switch {
	case strings.IndexByte(punctuation, data[0]) >= 0:
		return 1
	case data[0] != '"':
		return bytes.IndexAny(data, punctuation+"\" \t\r\n")
	}
	end := stringEnd(data, 0)
	if end >= len(data) {
		return -1
	}
	return end + 1
}

// objectLen returns the length of the object that starts data, or -1 if it goes on beyond data. It
// overwrites trailing commas and unusual spaces with blanks. A broken object ends early.
func (s *splitter) objectLen(data []byte) int {
	open := []byte{'{'}
	last, beforeLast := 0, 0 // the last two bytes that are not space
	s.depth = 1
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = stringEnd(data, i)
			if i < len(data) && data[i] != '"' {
				return i + 1
			}
		case '{', '[':
			if !startsValue(data[last], open[len(open)-1]) {
				return unclosedLen(data, last, i)
			}
			open = append(open, data[i])
			s.depth = max(s.depth, len(open))
		case '}', ']':
			if data[last] == ',' && strings.IndexByte(",[{", data[beforeLast]) < 0 {
				data[last] = ' '
			}
			open = open[:len(open)-1]
			if len(open) == 0 {
				return i + 1
			}
		case ' ', '\t', '\r', '\n':
			continue
		case bom[0], noBreakSpace[0]:
			blankSpace(data[i:])
			continue
		}
		last, beforeLast = i, last
	}
	return -1
}

// startsValue reports whether a value may follow the byte last, inside the bracket open.
func startsValue(last, open byte) bool {
	return last == ':' || open == '[' && (last == '[' || last == ',')
}

// blankSpace overwrites the first character of data with blanks, if it counts as space.
func blankSpace(data []byte) {
	if r, size := utf8.DecodeRune(data); strings.ContainsRune(space, r) {
		copy(data[:size], "   ")
	}
}

// stringEnd returns the index of the quote or line break that ends the string at start, or len(data).
func stringEnd(data []byte, start int) int {
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"', '\r', '\n':
			return i
		}
	}
	return len(data)
}

// unclosedLen ends an object at a misplaced bracket. That starts the next record if the object is
// one line of JSONL, and is otherwise included for jsontext to point at.
func unclosedLen(data []byte, last, bracket int) int {
	if CountBreaks(data[:last]) == 0 && CountBreaks(data[last:bracket]) > 0 {
		return bracket
	}
	return bracket + 1
}
