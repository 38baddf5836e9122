// Package statedir has the layout of a state directory, and publishes and removes runs in it.
package statedir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"evalctl/artifacts/atomicfile"
)

const runs = "runs"

// Runs is where the state directory dir keeps its runs.
func Runs(dir string) string { return filepath.Join(dir, runs) }

// Run is where it keeps the run with an id.
func Run(dir, id string) string { return filepath.Join(dir, runs, id) }

// Spool is where it keeps its spool.
func Spool(dir string) string { return filepath.Join(dir, "spool") }

// Ensure makes dir and its [Runs], as the umask has it but never for everyone to write.
func Ensure(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(dir, 0o775); err != nil {
			return err
		}
		if err := atomicfile.SyncDir(filepath.Join(dir, "..")); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return atomicfile.EnsureDir(dir, runs)
}
