package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"

	"evalctl/jobs/internal/glob"
)

// The values of [Path.Status].
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
)

// A scan remembers changes up to about maxScanBytes of memory, counting changeBytes and the name
// for each. A directory that it has to leave unfinished counts as unreadable.
const (
	maxScanBytes = 64 << 20
	changeBytes  = 160
)

// Changes is how a workspace differs from its baseline.
type Changes struct {
	// Paths is sorted and unredacted, and includes what cannot be stored. A directory is listed
	// only if it was added empty, deleted, or changed in mode, or is unreadable.
	Paths []Path

	root           string
	changes        []change
	ignoredChanged bool
}

// Path is one changed path.
type Path struct {
	Name       string // slash-separated; "." is the workspace itself
	Status     string
	Unreadable bool // it cannot be read or listed, so its content is unknown
	Dir        bool // it is a directory or, if deleted, was one
}

type change struct {
	name       string
	before     *node // never nil
	after      stat
	unreadable bool
}

func (c change) status() string {
	switch {
	case !c.before.exists():
		return Added
	case !c.after.exists() && !c.unreadable:
		return Deleted
	}
	return Modified
}

// subject is what the path is or, if deleted, was.
func (c change) subject() stat { return cmp.Or(c.after, c.before.stat) }

// Changes compares the workspace with its baseline, leaving out what the globs cover. If Dir is
// gone, or has become a link or a file, everything is deleted.
func (w *Workspace) Changes(ignore []glob.Glob) (*Changes, error) {
	s := &scan{
		Workspace: w, ignore: ignore, scratch: newScratch(),
		seen: make(map[string]bool, len(w.baseline)), unknown: map[string]bool{},
	}
	if st, ok := w.root(); ok {
		if err := s.dir(change{name: ".", before: w.baseline["."], after: st}); err != nil {
			return nil, err
		}
	}
	for name, before := range w.baseline {
		if name != "." && !s.seen[name] && !s.belowUnknown(name) {
			s.note(change{name: name, before: before})
		}
	}
	slices.SortFunc(s.found, func(a, b change) int { return cmp.Compare(a.name, b.name) })
	paths := make([]Path, len(s.found))
	for i, c := range s.found {
		// What could not even be looked at may be a directory.
		dir := c.subject().isDir() || c.unreadable && !c.after.exists()
		paths[i] = Path{Name: c.name, Status: c.status(), Unreadable: c.unreadable, Dir: dir}
	}
	return &Changes{Paths: paths, root: w.Dir, changes: s.found, ignoredChanged: s.ignoredChanged}, nil
}

// scan is one walk over a workspace.
type scan struct {
	*Workspace
	ignore  []glob.Glob
	scratch []byte
	absent  node

	seen           map[string]bool // names of the baseline that are still there
	unknown        map[string]bool // names whose content could not be seen
	found          []change
	bytes          int
	ignoredChanged bool
}

func (s *scan) ignored(name string) bool {
	return name != "." && slices.ContainsFunc(s.ignore, func(g glob.Glob) bool { return g.Covers(name) })
}

func (s *scan) note(c change) {
	if s.ignored(c.name) {
		s.ignoredChanged = true
		return
	}
	s.found = append(s.found, c)
	s.bytes += changeBytes + len(c.name)
}

func (s *scan) noteUnreadable(c change) {
	c.unreadable, s.unknown[c.name] = true, true
	s.note(c)
}

// failed notes a path that the runner made unreadable. Any other error is the harness's, and is returned.
func (s *scan) failed(c change, err error) error {
	if !isUnreadable(err) {
		return err
	}
	s.noteUnreadable(c)
	return nil
}

func (s *scan) belowUnknown(name string) bool {
	for name != "." {
		name = path.Dir(name)
		if s.unknown[name] {
			return true
		}
	}
	return false
}

func (s *scan) entry(name string) error {
	c := change{name: name, before: &s.absent}
	if before, ok := s.baseline[name]; ok {
		c.before, s.seen[name] = before, true
	}
	after, err := lstat(under(s.Dir, name))
	if err != nil {
		return s.failed(c, err)
	}
	c.after = after
	if c.after.isDir() {
		return s.dir(c)
	}
	return s.leaf(c)
}

func (s *scan) dir(c change) error {
	if (s.ignoredChanged || !c.before.isDir()) && s.ignored(c.name) {
		s.ignoredChanged = true
		return nil // there is no more to learn in here
	}
	if c.after.denied() {
		s.noteUnreadable(c)
		return nil
	}
	names, err := list(under(s.Dir, c.name), s.scratch)
	if err != nil {
		return s.failed(c, err)
	}
	for _, name := range names {
		if s.bytes > maxScanBytes {
			return s.failed(c, errTooMany)
		}
		if err := s.entry(child(c.name, name)); err != nil {
			return err
		}
	}
	if c.before.mode == c.after.mode {
		return nil
	}
	switch {
	case c.before.isDir() || len(names) == 0:
		s.note(c)
	case c.before.exists():
		// What the directory holds implies it; what it replaced is gone.
		s.note(change{name: c.name, before: c.before})
	}
	return nil
}

func (s *scan) leaf(c change) error {
	// A write in the clock tick in which the copy ended may have left the same stat.
	if c.after == c.before.stat && c.after.ctime < s.newest {
		return nil
	}
	if c.after.denied() {
		s.noteUnreadable(c)
		return nil
	}
	same, err := s.unchanged(c)
	if pe, ok := errors.AsType[*fs.PathError](err); ok && pe.Path == c.before.source {
		return err // the snapshot is the harness's
	}
	if err != nil {
		return s.failed(c, err)
	}
	if !same {
		s.note(c)
	}
	return nil
}

// unchanged reports whether a file or link has the mode and content that it had. It fails if the
// content cannot be read.
func (s *scan) unchanged(c change) (bool, error) {
	after, err := nodeAt(under(s.Dir, c.name), c.after)
	if err != nil {
		return false, err
	}
	if after.mode == c.before.mode && after.size == c.before.size {
		return s.sameContent(*c.before, after)
	}
	// The mode says nothing of another user's file, or of an access control list.
	return false, after.probe()
}

// sameContent compares two nodes of one size.
func (s *scan) sameContent(a, b node) (same bool, err error) {
	err = a.read(func(ra io.Reader) error {
		return b.read(func(rb io.Reader) (err error) {
			same, err = equal(ra, rb, s.scratch)
			return err
		})
	})
	return same, err
}

func equal(a, b io.Reader, scratch []byte) (bool, error) {
	bufA, bufB := scratch[:len(scratch)/2], scratch[len(scratch)/2:]
	for {
		n, errA := io.ReadFull(a, bufA)
		m, errB := io.ReadFull(b, bufB)
		for _, err := range []error{errA, errB} {
			if err != nil && !isAny(err, io.EOF, io.ErrUnexpectedEOF) {
				return false, err
			}
		}
		if same := bytes.Equal(bufA[:n], bufB[:m]); !same || errA != nil {
			return same, nil
		}
	}
}
