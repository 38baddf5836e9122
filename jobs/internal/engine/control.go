package engine

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
)

// These two files are in a run's directory only while it is unfinished. Being there and not in
// the spool, they serve foreground runs and jobs alike.
const (
	controlFile = "control.json"
	cancelFile  = "cancel-requested"
)

// Control is what one executor of a run tells the next. Only the run's owner writes it.
type Control struct {
	// Limits, if set, replace those that the run began with.
	Limits *artifacts.Limits `json:"limits,omitempty"`
	// Crashes counts the workers that died with this run while it had DoneAtCrash trials.
	Crashes     int `json:"crashes,omitempty"`
	DoneAtCrash int `json:"done_at_crash,omitempty"`
	// Alone is set once the run has had a worker to itself, so that a crash is its own.
	Alone bool `json:"alone,omitempty"`
}

// ReadControl reads a run's Control. A run without one has the zero Control.
func ReadControl(run *artifacts.Run) (c Control, err error) {
	path := filepath.Join(run.Dir, controlFile)
	data, err := atomicfile.ReadFile(path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil && json.Unmarshal(data, &c) != nil {
		err = diag.RunCorrupt.Errorf("%s is damaged", path).Hintf("remove it, and give the run's limits anew when you continue it")
	}
	return c, err
}

// LimitsOf returns the limits that hold for the run now.
func (c Control) LimitsOf(run *artifacts.Run) artifacts.Limits {
	if c.Limits != nil {
		return *c.Limits
	}
	return run.Info.Parameters.Limits
}

// Write stores c.
func (c Control) Write(run *artifacts.Run) error {
	perm, err := atomicfile.PermOf(run.Dir)
	if err != nil {
		return err
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return perm.Replace(filepath.Join(run.Dir, controlFile), data)
}

// RequestCancel asks whoever executes the run, now or next, to stop.
func RequestCancel(run *artifacts.Run) error {
	perm, err := atomicfile.PermOf(run.Dir)
	if err == nil {
		err = perm.WriteNew(filepath.Join(run.Dir, cancelFile), nil)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// CancelRequested reports whether a request to cancel stands.
func CancelRequested(run *artifacts.Run) bool {
	_, err := os.Lstat(filepath.Join(run.Dir, cancelFile))
	return err == nil
}

// WithdrawCancel removes a request to cancel, if there is one.
func WithdrawCancel(run *artifacts.Run) error {
	if err := os.Remove(filepath.Join(run.Dir, cancelFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func clearControl(run *artifacts.Run) {
	_ = os.Remove(filepath.Join(run.Dir, controlFile))
	_ = WithdrawCancel(run)
}
