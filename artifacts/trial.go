package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
)

// maxRecord bounds the JSON files of a run, so that a planted one cannot exhaust memory.
const maxRecord = 256 << 20

// Trial is one finished execution of a case. Its other files are under Dir.
type Trial struct {
	Dir       string
	Verdict   Verdict
	Execution Execution

	sums map[string]string
	seal string // the checksum of the checksums
	run  *Run   // nil unless it was read through its run
}

// ID names the trial.
func (t *Trial) ID() TrialID { return TrialID{t.Verdict.CaseID, t.Verdict.Repeat} }

// OpenTrial reads the records in a trial's directory and checks those against their checksums.
// The error is [fs.ErrNotExist] if there is no such directory, and [diag.RunCorrupt] if it is torn
// or altered.
func OpenTrial(dir string) (*Trial, error) {
	path := filepath.Join(dir, sumsFile)
	data, err := atomicfile.ReadFile(path, maxRecord)
	if err != nil {
		if _, dirErr := os.Lstat(dir); dirErr != nil {
			return nil, dirErr
		}
		return nil, damaged(path, err)
	}
	sums, err := parseSums(data)
	if err != nil {
		return nil, damaged(path, err)
	}
	t := &Trial{Dir: dir, sums: sums, seal: checksum(data)}
	// The verdict is listed last, so finding it also shows that the list is whole.
	if err := t.decode(ScoreFile, &t.Verdict); err != nil {
		return nil, err
	}
	return t, t.decode(RunnerFile, &t.Execution)
}

// Verify checks all of the trial's other files against their checksums.
func (t *Trial) Verify() error {
	for name, want := range t.sums {
		if name == ScoreFile || name == RunnerFile {
			continue
		}
		path := filepath.Join(t.Dir, name)
		got, _, err := checksumFile(path)
		if err != nil {
			return t.damaged(path, err)
		}
		if got != want {
			return t.damaged(path, errAltered)
		}
	}
	return nil
}

// ReadFile returns one of the trial's files, checked against its checksum.
func (t *Trial) ReadFile(name string) ([]byte, error) {
	path := filepath.Join(t.Dir, name)
	data, err := atomicfile.ReadFile(path, maxRecord)
	if err != nil {
		return nil, t.damaged(path, err)
	}
	if checksum(data) != t.sums[name] {
		return nil, t.damaged(path, errAltered)
	}
	return data, nil
}

// Diff reads the list of what the runner changed.
func (t *Trial) Diff() (Diff, error) {
	var d Diff
	err := t.decode(DiffFile, &d)
	return d, err
}

func (t *Trial) decode(name string, v any) error {
	data, err := t.ReadFile(name)
	if err != nil {
		return err
	}
	return damaged(filepath.Join(t.Dir, name), json.Unmarshal(data, v))
}

func (t *Trial) damaged(path string, err error) error {
	if t.run == nil {
		return damaged(path, err)
	}
	return t.run.unlessRemoved(damaged(path, err))
}

var errAltered = errors.New("it does not match its checksum")

// damaged reports a stored file as corrupt, unless err only means that it cannot be read just now.
// The difference matters, since a corrupt trial is executed again.
func damaged(path string, err error) error {
	if err == nil {
		return nil
	}
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		permanent := []error{fs.ErrNotExist, syscall.ENOTDIR, atomicfile.ErrNotRegular, atomicfile.ErrTooLarge}
		if !slices.ContainsFunc(permanent, func(kind error) bool { return errors.Is(err, kind) }) {
			return fmt.Errorf("reading the run: %w", err)
		}
		err = pe.Err
	}
	return diag.RunCorrupt.Errorf("%s is damaged or was altered: %v", path, err).
		Hintf("restore the run directory from a good copy, or run the suite again")
}
