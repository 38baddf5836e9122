package jobs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/statedir"
	"evalctl/jobs/internal/ticket"
)

// Outcome is what came of a request.
type Outcome struct {
	// Run is set as soon as there is a run, even if an error comes with it.
	Run *Run
	// Existing is set when the request named a run that was already there.
	Existing bool
	// Report is set when the run was seen to its end.
	Report *artifacts.Report
}

// Create makes the run that req asks for, and neither executes nor queues it. Schedule is recorded
// for a queue of the caller's own, and may be nil.
func (s Store) Create(req Request, schedule *artifacts.Schedule) (Outcome, error) {
	draft, run, err := s.draft(req, schedule)
	if err != nil {
		return Outcome{}, err
	}
	defer draft.Close()
	return s.publish(draft, run)
}

// draft checks the suite and snapshots it into a sealed run that nobody can see yet.
func (s Store) draft(req Request, schedule *artifacts.Schedule) (*artifacts.Draft, *artifacts.Run, error) {
	if err := req.Consent.Check(); err != nil {
		return nil, nil, err
	}
	suite, err := req.load()
	if err != nil {
		return nil, nil, err
	}
	info, err := req.info(suite)
	if err != nil {
		return nil, nil, errors.Join(suite.Err(), err)
	}
	info.Schedule = schedule
	if err := statedir.Ensure(s.Dir); err != nil {
		return nil, nil, err
	}
	draft, err := artifacts.NewDraft(s.runs())
	if err != nil {
		return nil, nil, err
	}
	run, err := req.fill(draft, suite, info)
	if err != nil {
		draft.Close()
		return nil, nil, err
	}
	return draft, run, nil
}

func (req *Request) info(suite *spec.Suite) (artifacts.Info, error) {
	runner, err := suite.Runner(req.Parameters)
	if err != nil {
		return artifacts.Info{}, err
	}
	path, err := filepath.Abs(suite.Dir)
	info := artifacts.Info{
		RunID:          req.RunID,
		CreatedTS:      creationTime(),
		Suite:          artifacts.SuiteInfo{Name: suite.Name, Path: path},
		Parameters:     req.Parameters,
		Runner:         runner,
		Acknowledgment: ticket.Acknowledge(string(req.Consent)),
		Provenance:     artifacts.Provenance{Version: req.Version, GitCommit: gitCommit(), Labels: req.Labels},
	}
	if req.derived != nil {
		err = errors.Join(err, req.derived.describe(&info))
	}
	return info, err
}

func creationTime() time.Time {
	if seconds, err := strconv.ParseUint(os.Getenv("SOURCE_DATE_EPOCH"), 10, 37); err == nil {
		return time.Unix(int64(seconds), 0).UTC()
	}
	return time.Now().UTC().Truncate(time.Second)
}

func (req *Request) fill(draft *artifacts.Draft, suite *spec.Suite, info artifacts.Info) (*artifacts.Run, error) {
	cases := 0
	err := suite.WriteSnapshot(draft.SnapshotDir(), req.filter(), func(c artifacts.Case) error {
		cases++
		return errors.Join(checkTrials(cases, req.Parameters.Repeat), draft.AddCase(c))
	})
	if err != nil {
		return nil, err
	}
	run, err := draft.Seal(info)
	if err == nil && req.derived != nil {
		err = req.derived.carryOver(run)
	}
	return run, err
}

// publish makes the draft a run, unless the same run is there already.
func (s Store) publish(draft *artifacts.Draft, run *artifacts.Run) (Outcome, error) {
	for {
		if existing, err := s.existing(run); existing != nil || err != nil {
			return Outcome{Run: existing, Existing: existing != nil}, err
		}
		err := draft.Publish()
		if err == nil {
			return Outcome{Run: &Run{run}}, nil
		}
		// Whoever took the id first may also have removed its run again.
		if !errors.Is(err, fs.ErrExist) {
			return Outcome{}, err
		}
	}
}

// existing returns the run that has the id of wanted, or nil if the id is free.
func (s Store) existing(wanted *artifacts.Run) (*Run, error) {
	id := wanted.Info.RunID
	run, err := Open(s.runDir(id))
	if diag.Is(err, diag.RunNotFound) {
		if _, err := os.Lstat(s.runDir(id)); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		// Another producer may have published it since.
		run, err = Open(s.runDir(id))
	}
	if diag.Is(err, diag.RunNotFound) {
		return nil, diag.RunConflict.Errorf("%s exists and is not a run", s.runDir(id)).Hintf("choose another --run-id")
	}
	if err == nil {
		err = SameRun(run.Info, wanted.Info)
	}
	if err != nil {
		return nil, err
	}
	return run, nil
}

// SameRun fails with [diag.RunConflict] unless a request for wanted is answered by existing.
func SameRun(existing, wanted artifacts.Info) error {
	var differs string
	switch {
	case existing.Suite.Digest != wanted.Suite.Digest:
		differs = "other suite content"
	case spec.Fingerprint(existing.Parameters) != spec.Fingerprint(wanted.Parameters):
		differs = fmt.Sprintf("the parameters %s, not %s", spec.Marshal(existing.Parameters), spec.Marshal(wanted.Parameters))
	case !maps.Equal(existing.Provenance.Labels, wanted.Provenance.Labels):
		differs = "other labels"
	case spec.Fingerprint(existing.Origin) != spec.Fingerprint(wanted.Origin):
		differs = "another origin"
	default:
		return nil
	}
	return diag.RunConflict.Errorf("run %s exists with %s", wanted.RunID, differs).Hintf("choose another --run-id, or leave it out")
}
