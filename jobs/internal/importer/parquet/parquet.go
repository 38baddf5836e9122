// Package parquet streams the rows of a Parquet file as trees of values, within stated limits.
//
// It takes the format's definitions and Thrift from parquet-go, and each codec from its own library.
// The reader of parquet-go does not fit: with Protocol Buffers and its writer it adds 9 MB and over a
// millisecond to every start of evalctl, and it allocates whatever a count in the file asks for. Here
// values are decoded one at a time, and memory is taken only for pages, whose sizes are checked first.
//
// A file is a series of row groups, then a footer with the schema. A row group has a chunk of pages for
// each leaf of the schema. With each value a page has two levels: the definition level says how far down
// the leaf's path is not null, and the repetition level in which list the value starts a new item.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"iter"
)

// Magic starts and ends a file.
const Magic = "PAR1"

const rewriteHint = "write the file again with pyarrow or DuckDB, or export it as JSONL"

// Limits bound the work and the memory that a file can ask for.
type Limits struct {
	Rows       int64
	RowBytes   int64
	TotalBytes int64 // of the decompressed pages, and also of the rows
	PageBytes  int64 // of the pages that are in memory at once: one or two for each leaf
}

// Error is a fault of the file, as opposed to a failure to read it.
type Error struct{ Cause, Hint string }

func (e *Error) Error() string { return e.Cause }

func damaged(format string, args ...any) error {
	return &Error{"the Parquet file is damaged: " + fmt.Sprintf(format, args...), "download or write it again"}
}

func unsupported(what string) error {
	return &Error{"the Parquet file uses " + what + ", which evalctl does not read", rewriteHint}
}

// overLimit takes a limit in bytes.
func overLimit(what string, limit int64, hint string) error {
	size := fmt.Sprintf("%d MiB", limit>>20)
	if limit%(1<<30) == 0 {
		size = fmt.Sprintf("%d GiB", limit>>30)
	}
	return &Error{what + " larger than the limit of " + size, hint}
}

// Kind is the type of a [Value].
type Kind int

// The kinds.
const (
	Null     Kind = iota
	Literal       // a number or boolean, as JSON spells it
	Text          // valid UTF-8
	JSON          // text that the file declares to be JSON
	List          // whose members have no names
	Object        // a struct or a map
	Unusable      // what JSON cannot hold; Text says what it is
)

// Value is a row, or a part of one.
type Value struct {
	Kind    Kind
	Text    string
	Members []Member
}

// Member is a value in a list or an object.
type Member struct {
	Name string
	Value
}

// File is a Parquet file whose footer has been read.
type File struct {
	source io.ReaderAt
	limits Limits
	groups []rowGroup
	root   *node
	codecs codecs
	// What counts against the limits.
	rowBytes, allRowBytes, heldBytes, decompressedBytes int64
}

// Open reads the footer. The rows will have the fields at the dotted paths, or with none every field.
// Where a path leads nowhere they have all fields of the last struct on it, for a message to name.
func Open(source io.ReaderAt, size int64, paths []string, limits Limits) (*File, error) {
	footer, err := readFooter(source, size)
	if err != nil {
		return nil, err
	}
	root, err := newSchema(footer.Schema, paths)
	if err != nil {
		return nil, err
	}
	f := &File{source: source, limits: limits, groups: footer.RowGroups, root: root}
	return f, f.checkSizes(size)
}

// checkSizes refuses at once what the footer shows to be too large, or to lie outside the file.
func (f *File) checkSizes(fileSize int64) error {
	left := f.limits
	for _, group := range f.groups {
		if group.NumRows < 0 || group.NumRows > left.Rows {
			return &Error{fmt.Sprintf("the file has more rows than the limit of %d", f.limits.Rows), "split the file"}
		}
		left.Rows -= group.NumRows
		for _, leaf := range f.root.leaves {
			if leaf.index >= len(group.Columns) {
				return damaged("a row group lacks the column %.80q", leaf.path())
			}
			chunk := group.Columns[leaf.index]
			meta := chunk.MetaData
			switch {
			case chunk.FilePath != "":
				return unsupported("columns in other files")
			case chunk.Encryption != nil:
				return unsupported("encryption")
			case meta.start() < 0 || meta.CompressedSize < 0 || meta.CompressedSize > fileSize:
				return damaged("the column %.80q lies outside the file", leaf.path())
			case meta.UncompressedSize > left.TotalBytes:
				return f.tooLarge()
			}
			// Chunks do not overlap, so no byte is read twice.
			fileSize -= meta.CompressedSize
			left.TotalBytes -= max(meta.UncompressedSize, 0)
		}
	}
	return nil
}

func (f *File) tooLarge() error {
	return overLimit("the decompressed data is", f.limits.TotalBytes, "split the file, or use fewer of its columns")
}

// Rows yields an [Object] for each row, once. An error ends the sequence.
func (f *File) Rows() iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		defer f.codecs.close()
		for _, group := range f.groups {
			more, err := f.readGroup(group, yield)
			if errors.Is(err, io.ErrUnexpectedEOF) {
				err = damaged("a page ends too early")
			}
			if err != nil {
				yield(Value{}, err)
			}
			if !more {
				return
			}
		}
	}
}

// readGroup reports whether to go on.
func (f *File) readGroup(group rowGroup, yield func(Value, error) bool) (bool, error) {
	if group.NumRows == 0 {
		return true, nil
	}
	f.heldBytes = 0
	for _, leaf := range f.root.leaves {
		leaf.column = newColumn(f, leaf, group.Columns[leaf.index].MetaData)
		if err := leaf.column.advance(); err != nil {
			return false, err
		}
	}
	for range group.NumRows {
		f.rowBytes = 0
		row, err := f.readContent(f.root, 0)
		if err != nil || !yield(row, nil) {
			return false, err
		}
	}
	for _, leaf := range f.root.leaves {
		if !leaf.column.ended {
			return false, damaged("the column %.80q has more values than rows", leaf.path())
		}
	}
	return true, nil
}
