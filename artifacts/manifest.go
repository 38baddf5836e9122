package artifacts

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"evalctl/artifacts/atomicfile"
)

// manifest seals a run. Each digest covers files that hold further checksums, down to each file
// that a trial stored.
type manifest struct {
	FormatVersion int    `json:"format_version"`
	RunID         string `json:"run_id"`
	ReportHash    string `json:"report_hash"`
	StatusCounts  Counts `json:"status_counts"`
	RunDigest     string `json:"run_digest"`
	TrialsDigest  string `json:"trials_digest"`
	ReportDigest  string `json:"report_digest"`
}

// Complete writes the report and then the manifest, after which the run never changes. The
// caller holds the lock, and every trial is published.
func (r *Run) Complete() (*Report, error) {
	var meanwhile errgroup.Group
	meanwhile.Go(r.Sync)
	// Each trial took its hidden files and scorers from the snapshot anew.
	meanwhile.Go(r.checkSnapshot)
	// The lock's holder has written or recovered every trial, so their records are enough.
	report, trialsDigest, err := r.tally(tallyOptions{})
	if err := errors.Join(err, meanwhile.Wait()); err != nil {
		return nil, err
	}
	var markdown strings.Builder
	if err := report.WriteMarkdown(&markdown); err != nil {
		return nil, err
	}
	if err := r.perm.Replace(filepath.Join(r.Dir, reportFile), []byte(markdown.String())); err != nil {
		return nil, err
	}
	data, err := encode(r.manifest(report, trialsDigest, []byte(markdown.String())))
	if err != nil {
		return nil, err
	}
	return report, r.perm.Replace(filepath.Join(r.Dir, manifestFile), data)
}

func (r *Run) manifest(report *Report, trialsDigest string, markdown []byte) manifest {
	return manifest{
		FormatVersion: r.Info.FormatVersion,
		RunID:         r.Info.RunID,
		ReportHash:    report.ReportHash,
		StatusCounts:  report.Run.StatusCounts,
		RunDigest:     r.Digest,
		TrialsDigest:  trialsDigest,
		ReportDigest:  digest(markdown),
	}
}

// checkManifest compares the stored manifest with the one that the run's files give now.
func (r *Run) checkManifest(report *Report, trialsDigest string) error {
	path := filepath.Join(r.Dir, manifestFile)
	var stored manifest
	data, err := atomicfile.ReadFile(path, maxRecord)
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		return damaged(path, err)
	}
	markdown, err := atomicfile.ReadFile(filepath.Join(r.Dir, reportFile), maxRecord)
	if err != nil {
		return damaged(filepath.Join(r.Dir, reportFile), err)
	}
	switch now := r.manifest(report, trialsDigest, markdown); {
	case now.RunDigest != stored.RunDigest:
		path = filepath.Join(r.Dir, infoFile)
	case now.TrialsDigest != stored.TrialsDigest:
		path = filepath.Join(r.Dir, casesDir)
	case now.ReportDigest != stored.ReportDigest:
		path = filepath.Join(r.Dir, reportFile)
	case now == stored:
		return nil
	}
	return damaged(path, errAltered)
}

func (r *Run) checkSnapshot() error {
	tree, err := DigestTree(r.SnapshotDir())
	if err == nil && tree.Content != r.Info.Suite.ContentDigest {
		err = errAltered
	}
	return damaged(r.SnapshotDir(), err)
}
