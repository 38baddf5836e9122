package parquet

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// maxDepth keeps both levels of a value within a byte.
const maxDepth = 200

// A node is a field of the schema.
type node struct {
	*format.SchemaElement
	parent *node
	shape  shape
	// The levels of a value for which this node is present.
	definition, repetition int
	children               []*node
	// leaves holds those at or below this node that are read.
	leaves []*node

	// Of a leaf.
	index   int // among the chunks of a row group
	convert converter
	column  *column
}

// A shape says what a node's children make.
type shape int

const (
	leafShape shape = iota
	structShape
	wrapperShape // the value of its one child: a list has one or two such levels
	mapShape
	variantShape
)

// path is the dotted name, for messages.
func (n *node) path() string {
	if n.parent == nil || n.parent.parent == nil {
		return n.Name
	}
	return n.parent.path() + "." + n.Name
}

func (n *node) is(repetition format.FieldRepetitionType) bool {
	return n.RepetitionType.V == repetition
}

// newSchema builds the tree of the fields at paths; see [Open].
func newSchema(elements []format.SchemaElement, paths []string) (*node, error) {
	b := schemaBuilder{rest: elements}
	root, err := b.build(nil, 0)
	if err != nil {
		return nil, err
	}
	if len(b.rest) > 0 || root.shape == leafShape {
		return nil, damaged("its schema is not one tree")
	}
	root.shape = structShape
	root.keep(paths)
	leaves := make([]*node, 0, b.leaves)
	_, err = root.collectLeaves(leaves)
	return root, err
}

// A schemaBuilder takes the elements in their order, which is depth first.
type schemaBuilder struct {
	rest   []format.SchemaElement
	leaves int
}

func (b *schemaBuilder) build(parent *node, depth int) (*node, error) {
	if len(b.rest) == 0 {
		return nil, damaged("its schema ends too early")
	}
	if depth > maxDepth {
		return nil, unsupported(fmt.Sprintf("a schema nested deeper than %d", maxDepth))
	}
	n := &node{SchemaElement: &b.rest[0], parent: parent}
	b.rest = b.rest[1:]
	if parent != nil {
		n.definition, n.repetition = parent.definition, parent.repetition
		if n.is(format.Optional) || n.is(format.Repeated) {
			n.definition++
		}
		if n.is(format.Repeated) {
			n.repetition++
		}
	}
	if n.NumChildren.V <= 0 {
		return n, b.finishLeaf(n)
	}
	for range n.NumChildren.V {
		child, err := b.build(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	n.findShape()
	return n, nil
}

func (b *schemaBuilder) finishLeaf(n *node) error {
	if !n.Type.Valid {
		return unsupported("a table or a struct with no columns")
	}
	if n.Type.V < format.Boolean || n.Type.V > format.FixedLenByteArray || n.width() < 0 {
		return damaged("the column %.80q has no known type", n.path())
	}
	n.index, n.convert = b.leaves, converterFor(n.SchemaElement)
	b.leaves++
	return nil
}

// width is the size of a leaf's values in bytes, or 0 if it varies.
func (n *node) width() int {
	switch n.Type.V {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		if n.TypeLength.V == 0 {
			return -1
		}
		return int(n.TypeLength.V)
	}
	return 0
}

// findShape follows the format's rules for lists and maps, with those for the layouts of older writers.
func (n *node) findShape() {
	n.shape = structShape
	inner := n.children[0]
	wrapsRepeated := len(n.children) == 1 && inner.is(format.Repeated)
	switch logicalType(n.SchemaElement).(type) {
	case *format.VariantType:
		n.shape = variantShape
	case *format.MapType:
		if wrapsRepeated && len(inner.children) == 2 {
			n.shape, inner.shape = mapShape, structShape
		}
	case *format.ListType:
		if !wrapsRepeated {
			return
		}
		n.shape = wrapperShape
		isItem := inner.Name == "array" || inner.Name == n.Name+"_tuple"
		if len(inner.children) == 1 && !inner.children[0].is(format.Repeated) && !isItem {
			inner.shape = wrapperShape
		}
	}
}

// logicalType is that of e, also where an older writer gave only a converted type. It may be nil.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch e.ConvertedType.V {
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	case deprecated.Json:
		return &format.JsonType{}
	case deprecated.Bson:
		return &format.BsonType{}
	}
	return nil
}

// keep drops the fields of a struct that none of the paths leads to or through.
func (n *node) keep(paths []string) {
	if n.shape != structShape || n.parent != nil && n.is(format.Repeated) || len(paths) == 0 {
		return
	}
	whole, below := map[*node]bool{}, map[*node][]string{}
	for _, path := range paths {
		found := false
		for _, child := range n.children {
			rest, leadsThrough := strings.CutPrefix(path, child.Name+".")
			if leadsThrough {
				below[child], found = append(below[child], rest), true
			}
			if path == child.Name {
				whole[child], found = true, true
			}
		}
		if !found {
			return
		}
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return !whole[child] && below[child] == nil })
	for _, child := range n.children {
		if !whole[child] {
			child.keep(below[child])
		}
	}
}

// collectLeaves appends n's leaves to all, which has room for them, and checks the names on the way.
func (n *node) collectLeaves(all []*node) ([]*node, error) {
	start := len(all)
	if n.shape == leafShape {
		all = append(all, n)
	}
	seen := map[string]bool{}
	for _, child := range n.children {
		if seen[child.Name] || !utf8.ValidString(child.Name) {
			return nil, &Error{fmt.Sprintf("the name of the column %.80q is repeated, or is not UTF-8", child.path()),
				"rename it, or use a template that leaves it out"}
		}
		seen[child.Name] = true
		var err error
		all, err = child.collectLeaves(all)
		if err != nil {
			return nil, err
		}
	}
	n.leaves = all[start:]
	return all, nil
}
