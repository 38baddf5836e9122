package workspace

import (
	"io"
	"os"
	"path"
	"unicode/utf8"

	"evalctl/artifacts"
	"evalctl/jobs/internal/redact"
)

// maxKeptBytes stops a sparse file, which costs the runner nothing, from filling the disk.
const maxKeptBytes = 4 << 30

// Keep stores the whole tree under workspace/, with content, names and link targets redacted. It
// skips special files, what is unreadable or not UTF-8, names that cannot be used there, and any
// file that would take the total past 4 GiB.
func (w *Workspace) Keep(tw *artifacts.TrialWriter, r *redact.Redactor) error {
	if err := tw.AddDir(artifacts.WorkspaceDir); err != nil {
		return err
	}
	if st, ok := w.root(); !ok || st.denied() {
		return nil
	}
	k := &keeper{root: w.Dir, w: tw, r: r, remaining: maxKeptBytes, scratch: newScratch()}
	if err := k.dir("."); err != nil {
		return err
	}
	// Links come last: after redaction one may have the name of a directory, and what belongs in
	// that directory must not be written through it.
	for _, name := range k.links {
		if err := k.link(name); err != nil && !badName(err) {
			return err
		}
	}
	return nil
}

type keeper struct {
	root      string
	w         *artifacts.TrialWriter
	r         *redact.Redactor
	remaining int64
	scratch   []byte
	links     []string
}

func (k *keeper) dir(dir string) error {
	source := under(k.root, dir)
	err := eachName(source, k.scratch, func(name string) error {
		if err := k.entry(child(dir, name)); err != nil && !badName(err) {
			return err
		}
		return nil
	})
	if isAbout(err, source) {
		return ignoreUnreadable(err)
	}
	return err
}

func (k *keeper) entry(name string) error {
	st, err := lstat(under(k.root, name))
	stored := k.r.String(name)
	if err != nil || st.denied() || !utf8.ValidString(name) || !storable(stored) {
		return ignoreUnreadable(err)
	}
	stored = under(artifacts.WorkspaceDir, stored)
	switch {
	case st.isDir():
		if err := k.w.AddDir(stored); err != nil {
			return err
		}
		return k.dir(name)
	case st.isLink():
		k.links = append(k.links, name)
		return k.w.AddDir(path.Dir(stored))
	case st.isFile() && st.size <= k.remaining:
		return k.file(stored, node{stat: st, source: under(k.root, name)})
	}
	return nil
}

func (k *keeper) file(stored string, content node) error {
	if err := content.probe(); err != nil {
		return ignoreUnreadable(err)
	}
	k.remaining -= content.size
	return k.w.AddFunc(stored, content.isExecutable(), func(out io.Writer) error {
		_, err := content.copyTo(out, k.r)
		return err
	})
}

func (k *keeper) link(name string) error {
	target, err := os.Readlink(under(k.root, name))
	if err != nil || !utf8.ValidString(target) {
		return ignoreUnreadable(err)
	}
	return k.w.AddLink(under(artifacts.WorkspaceDir, k.r.String(name)), k.r.String(target))
}

func ignoreUnreadable(err error) error {
	if isUnreadable(err) {
		return nil
	}
	return err
}
