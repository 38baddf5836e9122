// Package glob matches names against the patterns that suites and flags use.
//
// Unlike in [path.Match], a wildcard matches any character, "/" included:
//
//	a*b     any run of characters, or none, between a and b
//	**/x    x at any depth, the top included; so a/**/x also matches a/x
//	?       one character, or one byte that is not UTF-8
//	[a-z_]  one of these characters; [!a-z_] and [^a-z_] match any other
//	\*      the character after the backslash
package glob

import (
	"strings"
	"unicode/utf8"
)

// Glob is a compiled pattern, safe for concurrent use. Matching takes time in proportion to the
// length of the name times that of the pattern.
type Glob struct {
	source string
	steps  []step
}

// String returns the pattern as it was written.
func (g Glob) String() string { return g.source }

// Match reports whether the whole of s matches.
func (g Glob) Match(s string) bool {
	matched, _ := g.run(s, false)
	return matched
}

// Covers reports whether path, or a directory above it, matches.
func (g Glob) Covers(path string) bool {
	matched, _ := g.run(path, true)
	return matched
}

// MayCoverUnder reports whether g could cover something under dir, where "." is the root. It may
// err towards true.
func (g Glob) MayCoverUnder(dir string) bool {
	if dir == "." {
		return true
	}
	_, alive := g.run(strings.TrimSuffix(dir, "/")+"/", true)
	return alive
}

// run follows every way through the pattern at once, so it never backtracks. Alive means that s
// matches or starts something that may. With parents, a match that ends before a slash is enough.
func (g Glob) run(s string, parents bool) (matched, alive bool) {
	end := len(g.steps)
	at, next := make([]bool, end+1), make([]bool, end+1)
	at[0] = true
	g.skipOptional(at)
	for s != "" {
		c, width := decode(s)
		if parents && c == '/' && at[end] {
			return true, true
		}
		if !g.advance(at, next, c) {
			return false, false
		}
		at, next, s = next, at, s[width:]
	}
	return at[end], true
}

// advance sets next to the positions that c leads to, and reports whether there are any.
func (g Glob) advance(at, next []bool, c rune) (alive bool) {
	clear(next)
	for i, s := range g.steps {
		switch {
		case !at[i]:
		case s.kind == star:
			next[i], alive = true, true
		case s.accepts(c):
			next[i+1], alive = true, true
		}
	}
	g.skipOptional(next)
	return alive
}

// skipOptional adds the positions that can be reached without a character.
func (g Glob) skipOptional(at []bool) {
	for i, s := range g.steps {
		switch {
		case !at[i]:
		case s.kind == star:
			at[i+1] = true
		case s.kind == optionalDirs:
			at[i+1], at[i+3] = true, true
		}
	}
}

// decode gives each byte that is not UTF-8 a negative value of its own, apart from U+FFFD.
func decode(s string) (c rune, width int) {
	c, width = utf8.DecodeRuneInString(s)
	if c == utf8.RuneError && width == 1 {
		c = -rune(s[0])
	}
	return c, width
}
