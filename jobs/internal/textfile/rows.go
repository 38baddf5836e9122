package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// NotFinite is the number that [Rows] writes for NaN and Infinity.
const NotFinite = "9e999999999"

const (
	// maxListsNamed and maxPathNamed limit the lists that a message names, and the length of their paths.
	maxListsNamed = 5
	maxPathNamed  = 200
	documentHint  = "check that the file is whole, and is JSON with no comments"
)

// errStopped ends a walk whose caller wants no more rows.
var errStopped = errors.New("stopped")

// Rows is [Records] for a data set, of which only some fields will be used. So it lets pass what
// Python writes and JSON forbids: NaN and Infinity, as [NotFinite], and half of a surrogate pair.
//
// Unless path is empty, the rows are the list at that dotted path in each of the documents of r. A
// document may be of any size, and the rest of it is checked only for its brackets and commas.
func Rows(r io.Reader, maxBytes int, path string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		p := newReader(r, maxBytes)
		p.lenient = true
		read := p.readAll
		if path != "" {
			read = (&walker{reader: p, target: path}).readDocuments
		}
		if err := read(yield); err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, err)
		}
	}
}

// FindRows returns the paths of the lists of objects in head, if that is the start of a single object.
func FindRows(head []byte) []string {
	w := walker{reader: newReader(bytes.NewReader(head), len(head)+1)}
	w.start()
	if !w.at('{') {
		return nil
	}
	// An error is no matter, as head may end anywhere.
	if w.members("", 1) == nil && w.token != nil {
		return nil
	}
	return w.lists
}

// A walker goes through documents token by token, to the list at a path.
type walker struct {
	*reader
	target string
	yield  func(Record, error) bool
	found  bool     // in this document
	lists  []string // the paths of the other lists of objects
}

func (w *walker) start() {
	w.splitter.fine = true
	w.next()
}

func (w *walker) readDocuments(yield func(Record, error) bool) error {
	w.yield = yield
	w.start()
	for w.token != nil {
		line := w.line
		if !w.at('{') && !w.at('[') {
			return w.expected("a JSON object")
		}
		w.found, w.lists = false, nil
		if err := w.members("", 1); err != nil {
			return err
		}
		if !w.found {
			return w.notFound(line)
		}
	}
	return w.readErr()
}

func (w *walker) notFound(line int) error {
	hint := "leave out --rows if the file is one list of rows, or has a row on each line"
	if len(w.lists) > 0 {
		hint = fmt.Sprintf("there are lists of objects at %q", w.lists)
	}
	return &Error{line, fmt.Sprintf("the document has nothing at %.80q", w.target), hint}
}

// members moves past the object or array that starts at the token. Its members' paths start with prefix.
func (w *walker) members(prefix string, depth int) error {
	if depth > MaxDepth {
		return tooDeep(w.line)
	}
	isObject, closing := w.at('{'), byte(']')
	if isObject {
		closing = '}'
	}
	w.next()
	if !isObject && w.at('{') {
		w.noteList(strings.TrimSuffix(prefix, "."))
	}
	for i := 0; !w.at(closing); i++ {
		name, err := w.name(isObject, i)
		if err != nil {
			return err
		}
		if err := w.value(prefix+name, depth); err != nil {
			return err
		}
		if w.at(',') {
			w.next()
		} else if !w.at(closing) {
			return w.expected("a comma or " + string(closing))
		}
	}
	w.next()
	return nil
}

// noteList leaves out the lists inside one that it has noted, which are fields of its rows.
func (w *walker) noteList(path string) {
	isInside := slices.ContainsFunc(w.lists, func(list string) bool { return strings.HasPrefix(path, list+".") })
	if path != "" && len(path) < maxPathNamed && len(w.lists) < maxListsNamed && !isInside {
		w.lists = append(w.lists, path)
	}
}

// name moves past the key of an object's member. The name of an array's is its index.
func (w *walker) name(isObject bool, index int) (string, error) {
	if !isObject {
		return strconv.Itoa(index), nil
	}
	name, err := jsontext.AppendUnquote(nil, w.token)
	if err != nil {
		return "", w.expected("a key in double quotes")
	}
	w.next()
	if !w.at(':') {
		return "", w.expected("a colon")
	}
	w.next()
	return string(name), nil
}

// value moves past the value at path.
func (w *walker) value(path string, depth int) error {
	switch {
	case w.token == nil || bytes.ContainsAny(w.token[:1], "}],:"):
		return w.expected("a value")
	case path == w.target && path != "":
		return w.rows()
	case w.at('{') || w.at('['):
		// What lies past this length can be neither the target nor named.
		path = path[:min(len(path), len(w.target)+maxPathNamed)]
		return w.members(path+".", depth+1)
	case w.at('"') && !bytes.HasSuffix(w.token[1:], []byte(`"`)):
		return &Error{w.line, "the string is not closed on its line", documentHint}
	}
	w.next()
	return nil
}

func (w *walker) rows() error {
	if w.found {
		return &Error{w.line, fmt.Sprintf("the key %.80q is repeated", w.target), "keep one of them"}
	}
	if !w.at('[') {
		return &Error{w.line, fmt.Sprintf("%.80q is not a list", w.target), "give the path of a list of objects"}
	}
	w.found, w.splitter.fine = true, false
	more, err := w.readArray(w.yield)
	if !more {
		return cmp.Or(err, errStopped)
	}
	w.start()
	return nil
}

func (w *walker) expected(what string) error {
	if w.token == nil {
		return cmp.Or[error](w.readErr(), &Error{w.line, "the document is not closed", documentHint})
	}
	return &Error{w.line, fmt.Sprintf("expected %s, found %.20q", what, w.token), documentHint}
}
