package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/redact"
)

// limits bounds what one trial stores.
type limits struct {
	fileBytes, bytes int64 // in changes/
	files            int
	listed           int // in workspace-diff.json
	listedBytes      int
	hashedBytes      int64 // read only for a checksum
	patchFileBytes   int64
	patchBytes       int
}

func defaultLimits() limits {
	return limits{
		fileBytes: 16 << 20, bytes: 64 << 20, files: 10_000,
		listed: 100_000, listedBytes: 16 << 20, hashedBytes: 256 << 20,
		patchFileBytes: 2 << 20, patchBytes: 32 << 20,
	}
}

// Save stores the list of changes, the patch and the changed files, all without their secrets.
// Checksums are of redacted content too, and are left out where there is too much to read. Save
// reads the workspace, so it comes before [Workspace.Overlay].
func (c *Changes) Save(w *artifacts.TrialWriter, r *redact.Redactor) ([]diag.Warning, error) {
	return c.save(w, r, defaultLimits())
}

func (c *Changes) save(w *artifacts.TrialWriter, r *redact.Redactor, limits limits) ([]diag.Warning, error) {
	s := &saver{root: c.root, w: w, r: r, left: limits}
	s.diff = artifacts.Diff{ChangedPaths: []artifacts.Change{}, IgnoredChanged: c.ignoredChanged}
	for _, change := range c.changes {
		if err := s.add(change); err != nil {
			return nil, err
		}
	}
	s.diff.Unreadable, s.diff.Unlisted = s.unreadable.count, s.unlisted.count
	if err := w.AddJSON(artifacts.DiffFile, s.diff); err != nil {
		return nil, err
	}
	err := w.AddFunc(artifacts.PatchFile, false, func(out io.Writer) (err error) {
		s.unpatched, err = writePatch(out, s.edits, r, limits)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.warnings(), nil
}

type saver struct {
	root string
	w    *artifacts.TrialWriter
	r    *redact.Redactor
	left limits

	diff  artifacts.Diff
	edits []edit

	unreadable, unlisted, omitted, unpatched pathCount
}

func (s *saver) add(c change) error {
	name := s.r.String(c.name)
	if c.unreadable || !utf8.ValidString(c.name) {
		s.unreadable.add(name)
		return nil
	}
	after, err := nodeAt(under(s.root, c.name), c.after)
	if err != nil {
		return err
	}
	if !utf8.ValidString(after.text) {
		s.unreadable.add(name)
		return nil
	}
	s.left.listed--
	s.left.listedBytes -= len(name) + len(after.text)
	if s.left.listed < 0 || s.left.listedBytes < 0 {
		s.unlisted.add(name)
		return nil
	}
	target := s.r.String(after.text)
	entry := artifacts.Change{
		Path: name, Status: c.status(), Kind: c.subject().kind(),
		ModeBefore: octal(c.before.stat), ModeAfter: octal(c.after),
		Target: target, Redacted: name != c.name || target != after.text,
	}
	if err := s.addContent(&entry, *c.before, after); err != nil {
		return err
	}
	s.diff.ChangedPaths = append(s.diff.ChangedPaths, entry)
	if c.before.hasContent() || after.hasContent() {
		s.edits = append(s.edits, edit{name: name, renamed: name != c.name, before: c.before, after: after})
	}
	return nil
}

func octal(st stat) string {
	if !st.exists() || st.isLink() {
		return ""
	}
	return fmt.Sprintf("%04o", st.perm())
}

func (s *saver) addContent(entry *artifacts.Change, before, after node) (err error) {
	entry.SHA256Before, err = s.checksum(before)
	if err != nil {
		return err
	}
	if after.isFile() {
		if stored, err := s.store(entry, after); stored || err != nil {
			return err
		}
		entry.Omitted = true
		s.omitted.add(entry.Path)
	}
	entry.SHA256After, err = s.checksum(after)
	return err
}

// store puts a file in changes/, if it fits and its name can be used there.
func (s *saver) store(entry *artifacts.Change, content node) (stored bool, err error) {
	if content.size > min(s.left.fileBytes, s.left.bytes) || s.left.files == 0 || !storable(entry.Path) {
		return false, nil
	}
	err = s.w.AddFunc(artifacts.ChangesDir+"/"+entry.Path, content.isExecutable(), func(out io.Writer) error {
		h := sha256.New()
		redacted, err := content.copyTo(io.MultiWriter(out, h), s.r)
		entry.SHA256After, entry.Redacted = hex.EncodeToString(h.Sum(nil)), entry.Redacted || redacted
		return err
	})
	if badName(err) {
		return false, nil
	}
	s.left.files--
	s.left.bytes -= content.size
	return err == nil, err
}

// storable reports whether a file of this name can still be opened when the trial's directory has
// its final name, or the run is moved somewhere deeper.
func storable(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if len(part) > 255 {
			return false
		}
	}
	return len(name) <= unix.PathMax/2
}

func (s *saver) checksum(n node) (string, error) {
	if !n.hasContent() || n.size > s.left.hashedBytes {
		return "", nil
	}
	s.left.hashedBytes -= n.size
	h := sha256.New()
	_, err := n.copyTo(h, s.r)
	return hex.EncodeToString(h.Sum(nil)), err
}

func (s *saver) warnings() (all []diag.Warning) {
	if s.unreadable.count > 0 {
		all = append(all, diag.PathUnreadable.Warnf(
			"left out of the artifacts, as unreadable or not UTF-8: %s", s.unreadable))
	}
	var cuts []string
	for _, cut := range []struct {
		from  string
		paths pathCount
	}{
		{artifacts.DiffFile, s.unlisted},
		{artifacts.ChangesDir + "/", s.omitted},
		{artifacts.PatchFile, s.unpatched},
	} {
		if cut.paths.count > 0 {
			cuts = append(cuts, fmt.Sprintf("%s lacks %s", cut.from, cut.paths))
		}
	}
	if len(cuts) > 0 {
		all = append(all, diag.ChangesTruncated.Warnf(
			"some changes are too large or too many to store, or have unusable names: %s; "+
				"list what does not matter under the suite's \"ignore\"", strings.Join(cuts, "; ")))
	}
	return all
}

// pathCount counts paths and quotes the first few. They must be redacted already, since quoting and
// shortening would disguise a secret.
type pathCount struct {
	count  int
	quoted []string
}

func (c *pathCount) add(name string) {
	c.count++
	if c.count <= 3 {
		c.quoted = append(c.quoted, fmt.Sprintf("%.120q", name))
	}
}

func (c pathCount) String() string {
	s := strings.Join(c.quoted, ", ")
	if more := c.count - len(c.quoted); more > 0 {
		s += fmt.Sprintf(" and %d more", more)
	}
	return s
}
