package parquet

import "github.com/parquet-go/parquet-go/format"

// valueOverhead is what a value counts for besides its text and name: about the length of null.
const valueOverhead = 4

// readField reads the next value of n. Its first entry in each leaf must have that repetition level.
func (f *File) readField(n *node, repetition int) (Value, error) {
	first := n.leaves[0].column
	isAbsent := first.definition < n.definition
	switch {
	case isAbsent && n.is(format.Optional):
		return Value{}, f.skip(n, repetition)
	case isAbsent && n.is(format.Repeated):
		return Value{Kind: List}, f.skip(n, repetition)
	case !n.is(format.Repeated):
		return f.readContent(n, repetition)
	}
	list := Value{Kind: List}
	for {
		item, err := f.readContent(n, repetition)
		if err != nil {
			return Value{}, err
		}
		list.Members = append(list.Members, Member{Value: item})
		repetition = n.repetition
		if first.ended || first.repetition < repetition {
			return list, nil
		}
	}
}

// skip passes the entry that each leaf has for an absent n.
func (f *File) skip(n *node, repetition int) error {
	for _, leaf := range n.leaves {
		if _, err := leaf.column.take(repetition, n.definition-1); err != nil {
			return err
		}
	}
	// Each of those took time, so each counts.
	return f.count(len(n.leaves) * valueOverhead)
}

// readContent reads one occurrence of n, which is present.
func (f *File) readContent(n *node, repetition int) (Value, error) {
	switch n.shape {
	case leafShape:
		return f.readLeaf(n, repetition)
	case wrapperShape:
		return f.readField(n.children[0], repetition)
	case mapShape:
		pairs, err := f.readField(n.children[0], repetition)
		return mapOf(pairs.Members), err
	case variantShape:
		_, err := f.readStruct(n, repetition)
		return unusable("a Parquet variant"), err
	}
	return f.readStruct(n, repetition)
}

func (f *File) readLeaf(n *node, repetition int) (Value, error) {
	raw, err := n.column.take(repetition, n.definition)
	if err != nil {
		return Value{}, err
	}
	if err := f.count(len(raw) + valueOverhead); err != nil {
		return Value{}, err
	}
	return n.convert(raw), nil
}

func (f *File) readStruct(n *node, repetition int) (Value, error) {
	object := Value{Kind: Object, Members: make([]Member, len(n.children))}
	for i, child := range n.children {
		if err := f.count(len(child.Name) + valueOverhead); err != nil {
			return Value{}, err
		}
		v, err := f.readField(child, repetition)
		if err != nil {
			return Value{}, err
		}
		object.Members[i] = Member{child.Name, v}
	}
	return object, nil
}

// mapOf makes an object of the structs of a key and a value.
func mapOf(pairs []Member) Value {
	object := Value{Kind: Object}
	seen := map[string]bool{}
	for _, pair := range pairs {
		key := pair.Members[0]
		if key.Kind != Text && key.Kind != Literal {
			return unusable("a map whose keys are not text or numbers")
		}
		if seen[key.Text] {
			return unusable("a map with a repeated key")
		}
		seen[key.Text] = true
		object.Members = append(object.Members, Member{key.Text, pair.Members[1].Value})
	}
	return object
}

// count adds to the size of the row. A few bytes of a page can stand for any number of values.
func (f *File) count(bytes int) error {
	f.rowBytes += int64(bytes)
	f.allRowBytes += int64(bytes)
	switch {
	case f.rowBytes > f.limits.RowBytes:
		return overLimit("the row is", f.limits.RowBytes, "use a template that leaves out its large fields")
	case f.allRowBytes > f.limits.TotalBytes:
		return f.tooLarge()
	}
	return nil
}
