package textfile

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

func (p *parser) fault(cause, hint string) error {
	return p.faultAt(p.line, cause, hint)
}

// faultAt gives way to an error that cut the text short, as that is the cause.
func (p *parser) faultAt(line int, cause, hint string) error {
	if err := p.failed(); err != nil {
		return err
	}
	return &Error{Line: line, Cause: cause, Hint: hint}
}

// unexpected explains why the text at hand is not what is due.
func (p *parser) unexpected(due string) error {
	text := p.ahead(32)
	r, _ := utf8.DecodeRune(text)
	switch {
	case len(text) == 0:
		return p.notClosed()
	case r == '{' && p.inRecord && p.line > p.recordLine && len(p.marks) == 0:
		return p.notClosed() // the next line of JSONL
	case r == '{' && p.inRecord && p.line > p.recordLine:
		return p.fault(fmt.Sprintf("expected %s, found %s", due, describe(text)),
			fmt.Sprintf("add what is missing, or close the object that starts on line %d", p.recordLine))
	case r == '/' || r == '#':
		return p.fault("JSON has no comments", "remove the comment")
	case r == '`':
		return p.fault("backticks are not JSON", `remove a Markdown fence; put strings in double quotes (")`)
	case r == '\'':
		return p.fault("single quotes are not JSON", `use straight double quotes (")`)
	case strings.ContainsRune("“”„‘’«»", r):
		return p.fault(fmt.Sprintf("the smart quote %c is not JSON", r), `use straight double quotes (")`)
	case r == 0:
		return p.fault("the text holds a NUL byte", "check that this is a text file in one encoding, and "+saveAs)
	}
	hint := `look there for a missing or extra comma, quote or bracket; a quote inside a string is written \"`
	if !p.inRecord {
		hint = `write one JSON object on each line, or one array of objects`
	}
	return p.fault(fmt.Sprintf("expected %s, found %s", due, describe(text)), hint)
}

func (p *parser) notAnObject() error {
	if p.peek() == '[' {
		return p.fault("expected a JSON object, found an array", "write one JSON object on each line, or one array of objects")
	}
	return p.unexpected("a JSON object")
}

func (p *parser) notClosed() error {
	return p.faultAt(p.recordLine, "the object is not closed", "check that it is whole, and add the missing } or ]")
}

// brokenString explains c, a control character or the end, inside a string.
func (p *parser) brokenString(c int) error {
	switch c {
	case eof:
		return p.fault("the file ends inside a string", "check that the file is whole, and close the string and the object")
	case '\n', '\r':
		return p.fault("a string is not closed before the end of the line", `close it with a straight quote ("); write a line break inside it as \n`)
	case '\t':
		return p.fault("a string holds a raw tab", `write it as \t`)
	}
	return p.fault(fmt.Sprintf("a string holds the control character %U", c), fmt.Sprintf(`remove it, or write it as \u%04x`, c))
}

func (p *parser) badLiteral(word string) error {
	hint := "put text in double quotes"
	switch lower := strings.ToLower(strings.TrimLeft(word, "+-")); {
	case lower == "nan" || lower == "inf" || lower == "infinity":
		hint = "write a finite number, or null"
	case lower == "true" || lower == "false" || lower == "null":
		hint = "write " + lower
	case lower == "none" || lower == "undefined":
		hint = "write null"
	case strings.ContainsAny(word[:1], "+-.0123456789"):
		hint = "write a number like 7, -0.5 or 1e3, or " + hint
	}
	return p.fault(fmt.Sprintf("%.60s is not a JSON value", word), hint)
}

// describe quotes the word, or else the character, that starts text.
func describe(text []byte) string {
	n := 0
	for n < min(len(text), 12) && inWord(int(text[n])) {
		n++
	}
	if n == 0 {
		_, n = utf8.DecodeRune(text)
	}
	return fmt.Sprintf("%q", text[:n])
}
