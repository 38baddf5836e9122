package jobs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/trial"
)

// Checkout rebuilds the workspace that the runner left in a trial, in a directory that is new or
// empty. It says what could not be restored.
func (r *Run) Checkout(id artifacts.TrialID, dir string) (gaps []string, err error) {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return nil, diag.RunConflict.Errorf("%s exists and is not an empty directory", dir).Hintf("name a new one")
	}
	if err := os.MkdirAll(dir, 0o775); err != nil {
		return nil, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	return trial.Checkout(r.Run, id, dir)
}
