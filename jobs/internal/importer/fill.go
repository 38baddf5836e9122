package importer

import (
	"fmt"
	"slices"
	"strings"
)

const fixRowHint = "give it a value, or leave this row out"

// A filler makes the case of one row.
type filler struct {
	*template
	fields value
	doubts *doubts
	// inExpect and inHiddenFile tell which part of the case is being filled.
	inExpect, inHiddenFile bool
	// key is the dotted key that is being filled, with no part for the items of a list.
	key string
	// size counts the bytes put in, as a template may name a large field any number of times.
	size int
}

func (t *template) fill(fields value, d *doubts) (value, error) {
	f := filler{template: t, fields: fields, doubts: d}
	return f.fillMembers(t.root, true)
}

func (f *filler) fillValue(v value) (value, error) {
	if v.kind == text {
		return f.fillString(v.text)
	}
	return f.fillMembers(v, false)
}

func (f *filler) fillMembers(v value, isCase bool) (value, error) {
	v.members = slices.Clone(v.members)
	seen := map[string]bool{}
	parent := f.key
	for i, m := range v.members {
		if isCase {
			f.inExpect = isExpectation(m.name)
			// A string that is all of hidden names directories.
			f.inHiddenFile = firstKey(m.name) == "hidden" && (m.kind != text || strings.Contains(m.name, "."))
		}
		f.key = "" // a name is no pattern
		name, err := f.join(m.name)
		if err != nil {
			return v, err
		}
		if v.kind == object && seen[name] {
			return v, textError(fmt.Sprintf("the template gives the key %.80q twice", name),
				"make the keys differ for every row")
		}
		seen[name] = true
		v.members[i].name = name
		f.key = strings.Trim(parent+"."+fold(name), ".")
		v.members[i].value, err = f.fillValue(m.value)
		if err != nil {
			return v, err
		}
	}
	return v, nil
}

func (f *filler) fillString(s string) (value, error) {
	pieces := f.pieces[s]
	if f.inHiddenFile {
		f.noteBlanks(pieces)
	}
	if len(pieces) != 1 || pieces[0].placeholder == nil {
		joined, err := f.join(s)
		return value{kind: text, text: joined, fromTemplate: true}, err
	}
	v, err := f.resolve(pieces[0].placeholder)
	if v.kind == literal {
		v.kind = spelled
	}
	return v, err
}

// noteBlanks looks for tests with nothing in them, which pass any work. Tests come as a list of lines,
// or after what they need. A blank elsewhere may be setup that few rows have.
func (f *filler) noteBlanks(pieces []piece) {
	last := true
	for _, piece := range slices.Backward(pieces) {
		p := piece.placeholder
		if p == nil {
			continue
		}
		v, err := p.resolve(f.fields)
		switch {
		case err != nil || !v.isScalar() || !isBlank(v.text):
		case last || p.has("lines"):
			f.doubts.dropped.add("hidden")
		default:
			f.doubts.addBlank(p)
		}
		last = false
	}
}

// join returns s with the text of each field in its place.
func (f *filler) join(s string) (string, error) {
	var out strings.Builder
	for _, p := range f.pieces[s] {
		if p.placeholder == nil {
			out.WriteString(p.text)
			continue
		}
		filled, err := f.textOf(p.placeholder)
		if err != nil {
			return "", err
		}
		out.WriteString(filled)
	}
	return out.String(), nil
}

// textOf returns what p stands for inside a longer string.
func (f *filler) textOf(p *placeholder) (string, error) {
	v, err := f.resolve(p)
	switch {
	case err != nil:
		return "", err
	case v.kind == null:
		return "", textError(fmt.Sprintf("the field %q is null, and the template needs its text", p.field), fixRowHint)
	case !v.isScalar():
		f.doubts.pasted.add(p.whole)
		return string(v.appendJSON(nil)), nil
	case f.inExpect && isBlank(v.text):
		return "", textError(fmt.Sprintf("%s is blank inside the text of an expectation, which would weaken it", p),
			fixRowHint)
	case (f.inExpect || f.inHiddenFile) && v.isListAsText():
		f.doubts.pasted.add(p.whole)
	}
	return v.text, nil
}

func (f *filler) resolve(p *placeholder) (value, error) {
	v, err := p.resolve(f.fields)
	if err != nil {
		return value{}, err
	}
	f.size += v.size()
	if f.size > maxRow {
		return value{}, caseTooLarge()
	}
	pattern := patternAt(f.key)
	if pattern != "" && !p.has(pattern) && !p.has("raw") && needsEscape(v, pattern) {
		f.doubts.unescaped(pattern).add(p.whole)
	}
	return v, nil
}
