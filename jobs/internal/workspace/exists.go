package workspace

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxLinks is the most links followed for one path, as in Linux.
const maxLinks = 40

// Exists reports whether there is something at a slash-separated path. It follows links only
// while they stay inside the workspace, and does not look in unreadable directories.
func (w *Workspace) Exists(name string) bool {
	if st, ok := w.root(); !ok || st.denied() || path.IsAbs(name) {
		return false
	}
	at, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		if !filepath.IsLocal(next) {
			return false
		}
		st, err := lstat(under(w.Dir, next))
		switch {
		case err != nil:
			return false
		case st.isLink():
			dir, target, ok := w.follow(next)
			links++
			if !ok || links > maxLinks {
				return false
			}
			at, rest = dir, append(strings.Split(target, "/"), rest...)
		case len(rest) > 0 && (!st.isDir() || st.denied()):
			return false
		default:
			at = next
		}
	}
	return true
}

// follow returns a link's target, and the directory of the workspace that it is relative to.
func (w *Workspace) follow(link string) (dir, target string, ok bool) {
	target, err := os.Readlink(under(w.Dir, link))
	if err != nil || !path.IsAbs(target) {
		return path.Dir(link), target, err == nil
	}
	// The runner may know its directory by either name.
	resolved, err := filepath.EvalSymlinks(w.Dir)
	if err != nil {
		return "", "", false
	}
	for _, root := range []string{w.Dir, resolved} {
		if rest, ok := strings.CutPrefix(target, root); ok && (rest == "" || rest[0] == '/') {
			return ".", rest, true
		}
	}
	return "", "", false
}
