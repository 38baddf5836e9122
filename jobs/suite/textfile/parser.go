package textfile

import (
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const maxDepth = 200

// parser checks JSON and compacts it in one pass. encoding/json will not do: it
// knows no lines, refuses trailing commas, and lets repeated keys and lone
// surrogates through.
type parser struct {
	source
	out   []byte // the current record so far
	marks []mark
}

// take moves n bytes, which must be at hand, from the source to the record.
func (p *parser) take(n int) {
	p.out = append(p.out, p.buf[p.pos:p.pos+n]...)
	p.pos += n
}

// markLine notes the line of the key or value that comes next.
func (p *parser) markLine() {
	last := p.recordLine
	if n := len(p.marks); n > 0 {
		last = p.marks[n-1].line
	}
	if p.line != last {
		p.marks = append(p.marks, mark{len(p.out), p.line})
	}
}

func (p *parser) value(depth int) error {
	c := p.skipSpace()
	if c == eof {
		return p.notClosed()
	}
	p.markLine()
	switch {
	case c == '"':
		return p.text()
	case c != '{' && c != '[':
		return p.literal()
	case depth == maxDepth:
		return p.fault(fmt.Sprintf("JSON is nested deeper than the limit of %d", maxDepth), "flatten it, or store it as a string")
	case c == '{':
		return p.object(depth + 1)
	}
	return p.members(']', func() error { return p.value(depth + 1) })
}

// members parses a bracketed list, from its opening bracket.
func (p *parser) members(closer int, member func() error) error {
	p.take(1)
	for first := true; p.skipSpace() != closer; first = false {
		if !first {
			p.out = append(p.out, ',')
		}
		if err := member(); err != nil {
			return err
		}
		switch p.skipSpace() {
		case ',':
			p.pos++
		case closer:
		default:
			return p.unexpected("a comma or " + string(rune(closer)))
		}
	}
	p.take(1)
	return nil
}

func (p *parser) object(depth int) error {
	seen := map[string]bool{}
	return p.members('}', func() error {
		key, err := p.key()
		if err != nil {
			return err
		}
		if seen[key] {
			return p.fault(fmt.Sprintf("the key %.60q is repeated", key), "keep one of them")
		}
		seen[key] = true
		if p.skipSpace() != ':' {
			return p.unexpected("a colon")
		}
		p.take(1)
		return p.value(depth)
	})
}

func (p *parser) key() (string, error) {
	if p.peek() != '"' {
		return "", p.unexpected("a key in double quotes")
	}
	p.markLine()
	start := len(p.out)
	if err := p.text(); err != nil {
		return "", err
	}
	quoted := p.out[start:]
	if plainPrefix(quoted[1:]) == len(quoted)-2 {
		return string(quoted[1 : len(quoted)-1]), nil
	}
	var key string
	err := json.Unmarshal(quoted, &key)
	return key, err
}

// text parses a string, from its opening quote.
func (p *parser) text() error {
	p.take(1)
	for {
		p.take(plainPrefix(p.ahead(1)))
		switch c := p.peek(); {
		case c == '"':
			p.take(1)
			return nil
		case c == '\\':
			if err := p.escape(); err != nil {
				return err
			}
		case c < ' ':
			return p.brokenString(c)
		}
	}
}

// plainPrefix counts the leading bytes that stand for themselves in a string.
func plainPrefix(text []byte) int {
	for i, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(text)
}

func (p *parser) escape() error {
	const unit = len(`\u0000`)
	text := p.ahead(2 * unit)
	if len(text) < 2 {
		p.pos += len(text)
		return p.brokenString(eof)
	}
	switch text[1] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		p.take(2)
		return nil
	}
	r, ok := codeUnit(text)
	if !ok {
		return p.fault("the backslash before "+describe(text[1:])+" starts no JSON escape", `write a backslash as \\, also in paths and patterns`)
	}
	if !utf16.IsSurrogate(r) {
		p.take(unit)
		return nil
	}
	if low, _ := codeUnit(text[unit:]); utf16.DecodeRune(r, low) == utf8.RuneError {
		return p.fault(fmt.Sprintf("%s is half of a surrogate pair", text[:unit]), "write the whole character, or remove the escape")
	}
	p.take(2 * unit)
	return nil
}

// codeUnit reads a leading \uXXXX.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(n), err == nil
}

// literal parses a number, true, false or null.
func (p *parser) literal() error {
	start := len(p.out)
	for inWord(p.peek()) {
		p.take(1)
	}
	switch word := p.out[start:]; {
	case len(word) == 0:
		return p.unexpected("a value")
	case json.Valid(word):
		return nil
	case p.peek() == eof:
		return p.notClosed()
	default:
		return p.badLiteral(string(word))
	}
}

func inWord(c int) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '-' || c == '+' || c == '.' || c == '_'
}
