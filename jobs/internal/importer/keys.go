package importer

import (
	"fmt"
	"strings"

	"evalctl/jobs/internal/spec"
)

// fold gives the form in which names are compared.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '-' || r == '\u00a0' {
			return '_'
		}
		return r
	}, strings.ToLower(strings.TrimSpace(name)))
}

// isCaseKey reports whether a column is, or reaches into, a known key.
func isCaseKey(column string) bool {
	first, rest, _ := strings.Cut(column, ".")
	k := spec.KindOf(fold(first))
	return k != spec.Unknown && (rest == "" || hasMembers(k))
}

// hasMembers reports whether a dot can reach into a key of kind k.
func hasMembers(k spec.Kind) bool { return k == spec.Section || k == spec.Files }

// isExpectation reports whether a key of a case is expect, or reaches into it.
func isExpectation(key string) bool { return firstKey(key) == "expect" }

// holdsChecks reports whether a key of a case is expect or hidden, or reaches into one.
func holdsChecks(key string) bool { return isExpectation(key) || firstKey(key) == "hidden" }

func firstKey(name string) string {
	first, _, _ := strings.Cut(name, ".")
	return fold(first)
}

// newCase arranges fields by the rules for case keys. It also returns the keys
// in expect and hidden that lost a check to a blank.
func newCase(fields value) (c value, dropped []string, err error) {
	b := builder{value: value{kind: object}, dropped: &dropped}
	err = b.setAll(fields)
	return b.finish(), dropped, err
}

// A builder collects the members of a case, or of a section or tree in it.
type builder struct {
	value
	prefix  string              // such as "expect."; empty for the case itself
	parts   map[string]*builder // by name; nil for a member that was given whole
	dropped *[]string           // shared by all parts
}

// drop notes that the value of name, or a part of it, is left out.
func (b *builder) drop(name string) {
	if holdsChecks(b.prefix + name) {
		*b.dropped = append(*b.dropped, b.prefix+name)
	}
}

func (b *builder) setAll(fields value) error {
	for _, m := range fields.members {
		if err := b.set(m.name, m.value); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) set(name string, v value) error {
	first, rest, _ := strings.Cut(name, ".")
	key := fold(first)
	k := spec.KindOf(b.prefix + key)
	if k == spec.Unknown || rest != "" && !hasMembers(k) {
		return b.add(name, v)
	}
	if v.kind == null || v.isBlankCell() && (v.text == "" || isExpectation(b.prefix+key)) {
		b.drop(name)
		return nil
	}
	if rest == "" {
		return b.setWhole(key, k, v)
	}
	part, err := b.part(key)
	if err != nil {
		return err
	}
	return part.set(rest, v)
}

func (b *builder) setWhole(key string, k spec.Kind, given value) error {
	v, err := readAs(k, b.prefix+key, given)
	if err != nil {
		return err
	}
	if v.kind == null || v.kind == array && (len(v.members) == 0 || len(v.members) < len(given.members)) {
		b.drop(key)
	}
	if v.kind == null {
		return nil
	}
	if v.kind != object || !hasMembers(k) {
		return b.add(key, v)
	}
	part, err := b.part(key)
	if err != nil {
		return err
	}
	return part.setAll(v)
}

func (b *builder) add(name string, v value) error {
	if _, taken := b.parts[name]; taken {
		return textError(fmt.Sprintf("the key %.80q is given twice", b.prefix+name), "remove or rename one of the two")
	}
	if b.parts == nil {
		b.parts = map[string]*builder{}
	}
	b.parts[name] = nil
	b.members = append(b.members, member{name, v})
	return nil
}

// part returns the builder for the object at key, which several fields may fill.
func (b *builder) part(key string) (*builder, error) {
	if b.parts[key] == nil {
		if err := b.add(key, value{}); err != nil {
			return nil, err
		}
		b.parts[key] = &builder{value: value{kind: object}, prefix: b.prefix + key + ".", dropped: b.dropped}
	}
	return b.parts[key], nil
}

func (b *builder) finish() value {
	for i, m := range b.members {
		if part := b.parts[m.name]; part != nil {
			b.members[i].value = part.finish()
		}
	}
	return b.value
}
