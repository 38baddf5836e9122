package exactjson

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"slices"
)

// ErrUndecided means that a value has numbers that would take too long to judge exactly.
var ErrUndecided = errors.New("it has numbers that are too large or too long to check")

// Validate says why the schema refuses a value, whose numbers are [json.Number]s. It fails with
// [ErrUndecided] if it cannot tell.
//
// The validator compares const and enum exactly, but keeps bounds and multipleOf as floats. So it
// gets a copy of the schema in which those numbers of the value that it would misjudge are listed
// as exceptions. Nearly always there are none.
func (s *Schema) Validate(value any) error {
	if !slices.ContainsFunc(s.Subschemas(), Subschema.comparesNumbers) {
		value = withZeroForHuge(value)
	}
	numbers, err := numbersIn(value)
	if err != nil {
		return err
	}
	root := s.root.CloneSchemas()
	for _, sub := range (Subschema{Schema: root, Written: s.written}).appendAll(nil) {
		if err := sub.makeExact(numbers); err != nil {
			return err
		}
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(value)
}

// comparesNumbers reports whether a keyword of s could tell one number from another.
func (s Subschema) comparesNumbers() bool {
	written, _ := s.Written.(map[string]any)
	return s.Type == "integer" || slices.Contains(s.Types, "integer") || s.UniqueItems ||
		len(appendNumbers(nil, []any{written["const"], written["enum"]})) > 0 ||
		slices.ContainsFunc(limits(), func(l limit) bool { return *l.field(s.Schema) != nil })
}

// withZeroForHuge copies value without the numbers that are too long to expand. The validator
// expands a number even to learn its type.
func withZeroForHuge(value any) any {
	switch v := value.(type) {
	case json.Number:
		if isHuge(v) {
			return json.Number("0")
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = withZeroForHuge(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[key] = withZeroForHuge(item)
		}
		return object
	}
	return value
}

type number struct {
	text    json.Number
	nearest float64
}

// numbersIn lists the distinct numbers in a JSON value.
func numbersIn(value any) ([]number, error) {
	texts := appendNumbers(nil, value)
	slices.Sort(texts)
	var numbers []number
	for _, text := range slices.Compact(texts) {
		if isHuge(text) {
			return nil, ErrUndecided
		}
		nearest, _ := text.Float64() // infinite if it is out of range
		numbers = append(numbers, number{text, max(-math.MaxFloat64, min(nearest, math.MaxFloat64))})
	}
	return numbers, nil
}

func appendNumbers(list []json.Number, value any) []json.Number {
	switch v := value.(type) {
	case json.Number:
		list = append(list, v)
	case []any:
		for _, item := range v {
			list = appendNumbers(list, item)
		}
	case map[string]any:
		for _, item := range v {
			list = appendNumbers(list, item)
		}
	}
	return list
}

// makeExact has s judge these numbers exactly.
func (s Subschema) makeExact(numbers []number) error {
	written, _ := s.Written.(map[string]any)
	if value, has := written["const"]; has {
		s.Const = &value
	}
	if values, has := written["enum"].([]any); has {
		s.Enum = values
	}
	for _, l := range limits() {
		text, has := written[l.keyword].(json.Number)
		if !has {
			continue
		}
		if err := l.addExceptions(s.Schema, text, numbers); err != nil {
			return err
		}
	}
	return nil
}

// A limit is a keyword whose number the validator keeps as a float.
type limit struct {
	keyword string
	field   func(*schema) **float64
	allows  func(n, limit *big.Rat) bool
}

func limits() []limit {
	return []limit{
		{"minimum", func(s *schema) **float64 { return &s.Minimum },
			func(n, limit *big.Rat) bool { return n.Cmp(limit) >= 0 }},
		{"maximum", func(s *schema) **float64 { return &s.Maximum },
			func(n, limit *big.Rat) bool { return n.Cmp(limit) <= 0 }},
		{"exclusiveMinimum", func(s *schema) **float64 { return &s.ExclusiveMinimum },
			func(n, limit *big.Rat) bool { return n.Cmp(limit) > 0 }},
		{"exclusiveMaximum", func(s *schema) **float64 { return &s.ExclusiveMaximum },
			func(n, limit *big.Rat) bool { return n.Cmp(limit) < 0 }},
		{"multipleOf", func(s *schema) **float64 { return &s.MultipleOf },
			func(n, limit *big.Rat) bool { return limit.Sign() != 0 && new(big.Rat).Quo(n, limit).IsInt() }},
	}
}

// addExceptions overrules the limit, which s has as text, for the numbers that the validator misjudges.
func (l limit) addExceptions(s *schema, text json.Number, numbers []number) error {
	alone := &schema{}
	*l.field(alone) = *l.field(s)
	good, bad, err := l.misjudged(alone, text, numbers)
	if err != nil || len(good)+len(bad) == 0 {
		return err
	}
	isGood, err := oneOfNumbers(good)
	if err != nil {
		return err
	}
	isBad, err := oneOfNumbers(bad)
	if err != nil {
		return err
	}
	// The validator names a schema by its anchor, if it has one.
	isBad.Anchor = "outside-" + l.keyword + "-" + string(text)
	*l.field(s) = nil
	s.AllOf = append(slices.Clip(s.AllOf), &schema{If: isGood, Else: alone, Not: isBad})
	return nil
}

// misjudged returns the numbers that meet the limit though the schema alone, which has only that
// limit, refuses them; and those that break it though the schema accepts them.
func (l limit) misjudged(alone *schema, text json.Number, numbers []number) (good, bad []number, err error) {
	exact := Number(text)
	if exact == nil {
		return nil, nil, ErrUndecided
	}
	validator, err := alone.Resolve(nil)
	if err != nil {
		return nil, nil, err
	}
	for _, n := range numbers {
		if l.keyword != "multipleOf" && n.nearest != **l.field(alone) {
			continue // it lies on the same side of the bound and of its float
		}
		value := Number(n.text)
		if value == nil {
			return nil, nil, ErrUndecided
		}
		switch allowed, accepted := l.allows(value, exact), validator.Validate(n.text) == nil; {
		case allowed && !accepted:
			good = append(good, n)
		case accepted && !allowed:
			bad = append(bad, n)
		}
	}
	return good, bad, nil
}

const (
	// maxEnum is how many numbers one enum lists. The validator tries them all, for each number.
	maxEnum = 8
	// maxAlike is how many it lists if they are too close together for a float to tell apart.
	maxAlike = 100
)

// oneOfNumbers returns a schema that accepts only these numbers, by a binary search if they are many.
func oneOfNumbers(numbers []number) (*schema, error) {
	if len(numbers) > maxEnum {
		pivot := median(numbers)
		below, rest := partition(numbers, pivot)
		if len(below) > 0 && len(rest) > 0 {
			return branch(pivot, below, rest)
		}
	}
	if len(numbers) > maxAlike {
		return nil, ErrUndecided
	}
	enum := []any{}
	for _, n := range numbers {
		enum = append(enum, n.text)
	}
	return &schema{Enum: enum}, nil
}

func median(numbers []number) float64 {
	floats := make([]float64, len(numbers))
	for i, n := range numbers {
		floats[i] = n.nearest
	}
	slices.Sort(floats)
	return floats[len(floats)/2]
}

func partition(numbers []number, pivot float64) (below, rest []number) {
	for _, n := range numbers {
		if n.nearest < pivot || n.nearest == pivot && Number(n.text).Cmp(new(big.Rat).SetFloat64(pivot)) < 0 {
			below = append(below, n)
		} else {
			rest = append(rest, n)
		}
	}
	return below, rest
}

func branch(pivot float64, below, rest []number) (*schema, error) {
	lower, err := oneOfNumbers(below)
	if err != nil {
		return nil, err
	}
	upper, err := oneOfNumbers(rest)
	if err != nil {
		return nil, err
	}
	return &schema{If: &schema{Minimum: &pivot}, Then: upper, Else: lower}, nil
}
