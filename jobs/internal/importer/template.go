package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"evalctl/jobs/internal/textfile"
)

const escapeHint = "write {{field}} for a field of the row, or {{{{ for a literal {{"

// A template is a case with placeholders in its strings.
type template struct {
	source       *textfile.Text
	root         value
	pieces       map[string][]piece // of every string and key in root
	placeholders []*placeholder
}

// A piece is literal text, or else a placeholder.
type piece struct {
	text        string
	placeholder *placeholder
}

// parseTemplate returns no *textfile.Error, whose line would be taken for one of the data file.
func parseTemplate(source []byte) (*template, error) {
	decoded := textfile.Decode(bytes.NewReader(source))
	root, err := parseObject(decoded, maxTemplate)
	if e, ok := errors.AsType[*textfile.Error](err); ok {
		return nil, fileError(fmt.Sprintf("template, line %d: %s", e.Line, e.Cause), cmp.Or(quotingHint(source), e.Hint))
	}
	if err != nil {
		return nil, err
	}
	t := &template{source: decoded, root: root, pieces: map[string][]piece{}}
	if err := t.scan(root); err != nil {
		return nil, err
	}
	if len(t.placeholders) == 0 {
		return nil, fileError("template: it has no placeholder, so every case would be the same", escapeHint)
	}
	return t, nil
}

// quotingHint is empty unless a placeholder stands outside the strings of a template.
func quotingHint(source []byte) string {
	stringOrPlaceholder := regexp.MustCompile(`"(?:\\.|[^"\\])*"|\{\{[^{}"\n]{1,80}\}\}`)
	for _, found := range stringOrPlaceholder.FindAll(source, -1) {
		if found[0] == '{' {
			return fmt.Sprintf(`put the placeholder in quotes, "%s"; it becomes a number where the key wants one`, found)
		}
	}
	return ""
}

func (t *template) scan(v value) error {
	if err := t.scanString(v.text); err != nil {
		return err
	}
	for _, m := range v.members {
		if err := t.scanString(m.name); err != nil {
			return err
		}
		if err := t.scan(m.value); err != nil {
			return err
		}
	}
	return nil
}

func (t *template) scanString(s string) error {
	var pieces []piece
	for rest := s; rest != ""; {
		var next piece
		switch open := strings.Index(rest, "{{"); {
		case open < 0:
			next.text, rest = rest, ""
		case open > 0:
			next.text, rest = rest[:open], rest[open:]
		case strings.HasPrefix(rest, "{{{{"):
			next.text, rest = "{{", rest[4:]
		case strings.HasPrefix(rest, "{{{"):
			next.text, rest = "{", rest[1:]
		default:
			inside, after, closed := strings.Cut(rest[2:], "}}")
			if !closed || isBlank(inside) {
				return fileError(fmt.Sprintf("template: %.40q is no placeholder", rest), escapeHint)
			}
			next.placeholder, rest = parsePlaceholder(inside), after
			t.placeholders = append(t.placeholders, next.placeholder)
		}
		pieces = append(pieces, next)
	}
	t.pieces[s] = pieces
	return nil
}

// uses reports whether a placeholder names the column, or reaches into it.
func (t *template) uses(column string) bool {
	column = fold(column)
	parent := column + "."
	return slices.ContainsFunc(t.placeholders, func(p *placeholder) bool {
		return fold(p.field) == column || fold(p.whole) == column || strings.HasPrefix(fold(p.field), parent)
	})
}
