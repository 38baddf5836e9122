package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"evalctl/jobs/internal/textfile"
)

const escapeHint = "write {{field}} for a field of the row, or {{{{ for a literal {{"

// A template is a case with placeholders in its strings.
type template struct {
	root   value
	pieces map[string][]piece // of every string and key in root
	fields []string
}

// A piece is literal text, or else the placeholder for a field.
type piece struct{ text, field string }

// parseTemplate returns no *textfile.Error, whose line would be taken for one of the data file.
func parseTemplate(source []byte) (*template, error) {
	root, err := parseObject(string(source), maxTemplate)
	if e, ok := errors.AsType[*textfile.Error](err); ok {
		return nil, fmt.Errorf("template, line %d: %s; %s", e.Line, e.Cause, e.Hint)
	}
	if err != nil {
		return nil, err
	}
	t := &template{root: root, pieces: map[string][]piece{}}
	if err := t.scan(root); err != nil {
		return nil, err
	}
	if len(t.fields) == 0 {
		return nil, errors.New("template: it has no placeholder, so every case would be the same; " + escapeHint)
	}
	return t, nil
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
			name, after, closed := strings.Cut(rest[2:], "}}")
			name = strings.TrimSpace(name)
			if !closed || name == "" {
				return fmt.Errorf("template: %.40q is no placeholder; %s", rest, escapeHint)
			}
			next.field, rest = name, after
			t.fields = append(t.fields, name)
		}
		pieces = append(pieces, next)
	}
	t.pieces[s] = pieces
	return nil
}

// uses reports whether a placeholder names the column.
func (t *template) uses(column string) bool {
	column = fold(column)
	return slices.ContainsFunc(t.fields, func(field string) bool { return fold(field) == column })
}

// fill makes the case of a row. With no template, that is the row itself.
func (t *template) fill(fields value) (value, error) {
	if t == nil {
		return fields, nil
	}
	return t.fillValue(t.root, fields)
}

func (t *template) fillValue(v, fields value) (value, error) {
	if v.kind == text {
		return t.fillString(v.text, fields)
	}
	v.members = slices.Clone(v.members)
	seen := map[string]bool{}
	for i, m := range v.members {
		name, err := t.join(m.name, fields)
		if err != nil {
			return v, err
		}
		if v.kind == object && seen[name] {
			return v, textError(fmt.Sprintf("the template gives the key %.80q twice", name),
				"make the keys differ for every row")
		}
		seen[name] = true
		v.members[i].name = name
		v.members[i].value, err = t.fillValue(m.value, fields)
		if err != nil {
			return v, err
		}
	}
	return v, nil
}

func (t *template) fillString(s string, fields value) (value, error) {
	if pieces := t.pieces[s]; len(pieces) == 1 && pieces[0].field != "" {
		v, err := field(fields, pieces[0].field)
		if v.kind == literal {
			v.kind = spelled
		}
		return v, err
	}
	joined, err := t.join(s, fields)
	return value{kind: text, text: joined}, err
}

// join returns s with the text of each field in its place.
func (t *template) join(s string, fields value) (string, error) {
	var out strings.Builder
	for _, p := range t.pieces[s] {
		if p.field == "" {
			out.WriteString(p.text)
			continue
		}
		v, err := field(fields, p.field)
		switch {
		case err != nil:
			return "", err
		case v.kind == null:
			return "", textError(fmt.Sprintf("the field %q is null, and the template needs its text", p.field),
				"give it a value, or leave this row out")
		case v.kind == array || v.kind == object:
			out.Write(v.appendJSON(nil))
		default:
			out.WriteString(v.text)
		}
	}
	return out.String(), nil
}
