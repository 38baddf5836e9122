package trial

import (
	"os"
	"path/filepath"
	"slices"

	"evalctl/artifacts/atomicfile"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/workspace"
)

// stage is the directory that holds the files handed to one command. No name in it holds a
// case's text.
type stage string

func (s stage) path(name string) string { return string(s) + "/" + name }
func (s stage) taskFile() string        { return s.path("task.txt") }
func (s stage) caseFile() string        { return s.path("case.json") }
func (s stage) outputFile() string      { return s.path("output.txt") }
func (s stage) metricsFile() string     { return s.path("metrics.json") }
func (s stage) diffFile() string        { return s.path("input.diff") }

// reclaim makes the directory usable after a command has had its way, and reports whether it is
// still a directory.
func (s stage) reclaim() bool {
	info, err := os.Lstat(string(s))
	if err != nil || !info.IsDir() {
		return false
	}
	return info.Mode().Perm()&0o700 == 0o700 || os.Chmod(string(s), 0o700) == nil
}

func (s stage) remake() error {
	if err := atomicfile.RemoveAll(string(s)); err != nil {
		return err
	}
	return atomicfile.Perm{}.Mkdir(string(s))
}

// set writes the case's files to s, with copies of those of the named directories that the suite
// has.
func (a *attempt) set(s stage, caseJSON []byte, dirs ...string) error {
	var private atomicfile.Perm
	if err := private.WriteNew(s.taskFile(), []byte(a.c.Task)); err != nil {
		return err
	}
	if err := private.WriteNew(s.caseFile(), append(caseJSON, '\n')); err != nil {
		return err
	}
	if a.c.Diff != "" {
		if err := spec.CopyFile(private, filepath.Join(a.snapshot.Dir, a.c.Diff), s.diffFile()); err != nil {
			return err
		}
	}
	for _, name := range dirs {
		if slices.Contains(a.snapshot.Dirs, name) {
			if _, err := workspace.Create(s.path(name), spec.Tree{{Dir: name}}.Under(a.snapshot.Dir)); err != nil {
				return err
			}
		}
	}
	return nil
}
