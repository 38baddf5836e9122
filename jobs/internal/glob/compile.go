package glob

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

type kind uint8

const (
	literal kind = iota
	class
	star
	optionalDirs // the star and the slash that follow may be skipped together
)

// step is one element of a pattern.
type step struct {
	kind    kind
	negated bool
	char    rune
	ranges  []charRange
}

type charRange struct{ low, high rune }

// accepts reports whether the step consumes c and is then done.
func (s step) accepts(c rune) bool {
	if s.kind == class {
		return s.negated != slices.ContainsFunc(s.ranges, func(r charRange) bool { return r.low <= c && c <= r.high })
	}
	return s.kind == literal && s.char == c
}

// Compile parses a pattern, without its leading "./" and trailing "/". The error gives only the
// reason: the caller knows the pattern and where it came from.
func Compile(pattern string) (Glob, error) {
	p := parser{rest: strings.TrimRight(pattern, "/")}
	for p.take("./") {
		p.rest = strings.TrimLeft(p.rest, "/")
	}
	if p.rest == "" || pattern == "./" {
		return Glob{}, errors.New("the pattern is empty; * matches everything")
	}
	p.steps = make([]step, 0, len(p.rest))
	for p.rest != "" {
		if err := p.element(); err != nil {
			return Glob{}, err
		}
	}
	return Glob{source: pattern, steps: p.steps}, nil
}

type parser struct {
	rest  string
	steps []step
}

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) element() error {
	switch {
	case p.startsName() && p.take("**/"):
		p.steps = append(p.steps, step{kind: optionalDirs}, step{kind: star}, step{char: '/'})
	case p.take("*"):
		p.steps = append(p.steps, step{kind: star})
	case p.take("?"):
		p.steps = append(p.steps, step{kind: class, negated: true})
	case p.take("["):
		return p.class()
	default:
		c, err := p.char()
		p.steps = append(p.steps, step{char: c})
		return err
	}
	return nil
}

func (p *parser) startsName() bool { return len(p.steps) == 0 || p.steps[len(p.steps)-1].char == '/' }

// class reads what follows a "[". As in the shell, a first "]" and a last "-" stand for themselves.
func (p *parser) class() error {
	s := step{kind: class, negated: p.take("!") || p.take("^")}
	for len(s.ranges) == 0 || !p.take("]") {
		if p.rest == "" {
			return errors.New(`a [ is never closed; write \[ for the character itself`)
		}
		low, err := p.char()
		high := low
		if len(p.rest) > 1 && p.rest[1] != ']' && p.take("-") {
			high, err = p.char()
		}
		if err != nil {
			return err
		}
		if high < low {
			return fmt.Errorf("the range %c-%c runs backwards", low, high)
		}
		s.ranges = append(s.ranges, charRange{low, high})
	}
	p.steps = append(p.steps, s)
	return nil
}

func (p *parser) char() (rune, error) {
	if p.take(`\`) && p.rest == "" {
		return 0, errors.New(`the pattern ends in a backslash; write \\ for the character itself`)
	}
	c, width := decode(p.rest)
	p.rest = p.rest[width:]
	return c, nil
}
