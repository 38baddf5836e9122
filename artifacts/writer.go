package artifacts

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"evalctl/artifacts/atomicfile"
)

// TrialWriter builds a trial's directory under a name that readers skip.
type TrialWriter struct {
	// OnFull, if set, is called when the disk is full. If it returns true the write is repeated,
	// so a result that has been paid for can wait for space.
	OnFull func() bool

	dir  string
	perm atomicfile.Perm
	made map[string]bool
	sums []byte
}

// NewTrial starts a trial's directory. Nothing is on disk until its first file is added.
func (r *Run) NewTrial() *TrialWriter {
	return &TrialWriter{dir: atomicfile.TempName(filepath.Join(r.Dir, casesDir)), perm: r.perm, made: map[string]bool{}}
}

// Dir is where the files are until the trial is published.
func (w *TrialWriter) Dir() string { return w.dir }

// Add stores a file under a slash-separated name.
func (w *TrialWriter) Add(name string, data []byte) error {
	err := w.place(name, func(path string) error { return w.perm.WriteNew(path, data) })
	if err != nil {
		return err
	}
	w.sums = appendSum(w.sums, checksum(data), name)
	return nil
}

// AddJSON stores v as an indented JSON file.
func (w *TrialWriter) AddJSON(name string, v any) error {
	data, err := encode(v)
	if err != nil {
		return err
	}
	return w.Add(name, data)
}

// AddFunc stores what write produces. Write is called again if the disk was full.
func (w *TrialWriter) AddFunc(name string, executable bool, write func(io.Writer) error) error {
	h := sha256.New()
	err := w.place(name, func(path string) error {
		f, err := w.perm.Create(path, executable)
		if err != nil {
			return err
		}
		h.Reset()
		return errors.Join(write(io.MultiWriter(f, h)), f.Close())
	})
	if err != nil {
		return err
	}
	w.sums = appendSum(w.sums, hex.EncodeToString(h.Sum(nil)), name)
	return nil
}

// AddDir stores a directory, which matters only if it stays empty.
func (w *TrialWriter) AddDir(name string) error { return w.place(name, w.perm.MkdirAll) }

// AddLink stores a symbolic link. No checksum covers it, and nothing here reads it back.
func (w *TrialWriter) AddLink(name, target string) error {
	return w.place(name, func(path string) error { return os.Symlink(target, path) })
}

// AddFrom copies the files of another trial that keep accepts, but never its two records.
func (w *TrialWriter) AddFrom(t *Trial, keep func(name string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(t.sums)) {
		if name == ScoreFile || name == RunnerFile || !keep(name) {
			continue
		}
		f, info, err := atomicfile.Open(filepath.Join(t.Dir, name))
		if err != nil {
			return err
		}
		err = w.AddFunc(name, info.Mode()&0o100 != 0, func(to io.Writer) error {
			_, err := io.Copy(to, io.NewSectionReader(f, 0, info.Size()))
			return err
		})
		f.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// Finish stores the two records and the checksums. The trial is then ready for [Run.Publish].
func (w *TrialWriter) Finish(e Execution, v Verdict) (*Trial, error) {
	if err := w.AddJSON(RunnerFile, e); err != nil {
		return nil, err
	}
	if err := w.AddJSON(ScoreFile, v); err != nil {
		return nil, err
	}
	err := w.place(sumsFile, func(path string) error { return w.perm.WriteNew(path, w.sums) })
	if err != nil {
		return nil, err
	}
	sums, err := parseSums(w.sums)
	return &Trial{Dir: w.dir, Verdict: v, Execution: e, sums: sums, seal: checksum(w.sums)}, err
}

// Discard removes what was written. The writer can then start again.
func (w *TrialWriter) Discard() {
	_ = os.RemoveAll(w.dir)
	clear(w.made)
	w.sums = nil
}

// place calls create with the path for name, and again after waiting out a full disk.
func (w *TrialWriter) place(name string, create func(path string) error) error {
	if !filepath.IsLocal(name) {
		return &os.PathError{Op: "store", Path: name, Err: os.ErrInvalid}
	}
	target := filepath.Join(w.dir, name)
	try := func() error {
		if err := w.mkdir(path.Dir(name)); err != nil {
			return err
		}
		return create(target)
	}
	for {
		err := try()
		if !atomicfile.IsFull(err) {
			return err
		}
		_ = os.Remove(target)
		if w.OnFull == nil || !w.OnFull() {
			return err
		}
	}
}

func (w *TrialWriter) mkdir(name string) error {
	if w.made[name] {
		return nil
	}
	if err := w.perm.MkdirAll(filepath.Join(w.dir, name)); err != nil {
		return err
	}
	w.made[name] = true
	return nil
}

func encode(v any) ([]byte, error) {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(v)
	return []byte(b.String()), err
}
