package artifacts

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"evalctl/artifacts/atomicfile"
)

// Draft is a run that is being made. Nobody else can see it, and if its maker dies
// [SweepDrafts] removes it.
type Draft struct {
	run       *Run
	lock      *atomicfile.Lock
	index     bytes.Buffer
	synced    bool
	published bool
}

// NewDraft starts a run in runsDir, with that directory's permissions.
func NewDraft(runsDir string) (*Draft, error) {
	perm, err := atomicfile.PermOf(runsDir)
	if err != nil {
		return nil, err
	}
	dir, lock, err := perm.LockedDir(runsDir, atomicfile.TempPrefix)
	if err != nil {
		return nil, err
	}
	return &Draft{run: &Run{Dir: dir, perm: perm}, lock: lock}, nil
}

// SweepDrafts removes the drafts in runsDir whose makers died.
func SweepDrafts(runsDir string) { atomicfile.Sweep(runsDir, atomicfile.TempPrefix) }

// SnapshotDir is where the maker writes the suite, before [Draft.Seal].
func (d *Draft) SnapshotDir() string { return d.run.SnapshotDir() }

// AddCase appends a case to the index.
func (d *Draft) AddCase(c Case) error {
	d.run.Info.CaseCount++
	return json.NewEncoder(&d.index).Encode(c)
}

// Seal writes run.json: info, with the count of cases and the digests filled in. Its format version
// is raised to [FormatVersion], and should otherwise be the lowest that can execute and read the run.
// Trials that are known already can be published to the run that it returns.
func (d *Draft) Seal(info Info) (*Run, error) {
	r := d.run
	tree, err := DigestTree(r.SnapshotDir())
	if err != nil {
		return nil, err
	}
	info.FormatVersion = max(info.FormatVersion, FormatVersion)
	info.CaseCount = r.Info.CaseCount
	info.IndexDigest = digest(d.index.Bytes())
	info.Suite.Digest, info.Suite.ContentDigest = tree.Full, tree.Content
	info.Acknowledgment.SuiteDigest = tree.Full
	data, err := encode(info)
	if err != nil {
		return nil, err
	}
	r.Info, r.Digest = info, digest(data)
	if err := r.perm.WriteNew(filepath.Join(r.Dir, indexFile), d.index.Bytes()); err != nil {
		return nil, err
	}
	return r, r.perm.WriteNew(filepath.Join(r.Dir, infoFile), data)
}

// Copy takes the place of [Draft.Seal] for a run that was made elsewhere: fill puts what that run
// has, apart from its snapshot and its trials, into dir.
func (d *Draft) Copy(fill func(dir string) error) (*Run, error) {
	if err := fill(d.run.Dir); err != nil {
		return nil, err
	}
	run, err := Open(d.run.Dir)
	if err != nil {
		return nil, err
	}
	d.run = run
	return run, nil
}

// Sync does the slow part of [Draft.Publish] ahead of it. Nothing may be added afterwards.
func (d *Draft) Sync() error {
	if d.synced {
		return nil
	}
	if err := atomicfile.Sync(d.run.Dir); err != nil {
		return err
	}
	d.synced = true
	return nil
}

// Publish gives the sealed run its id as its name, once all of it would survive a power cut. It
// fails with [fs.ErrExist] if the id is taken. The run stays locked until [Draft.Close].
func (d *Draft) Publish() error {
	r := d.run
	if err := d.Sync(); err != nil {
		return err
	}
	runsDir := filepath.Dir(r.Dir)
	final := filepath.Join(runsDir, r.Info.RunID)
	if err := atomicfile.Rename(r.Dir, final); err != nil {
		return err
	}
	r.Dir, r.unsynced, d.published = final, nil, true
	return atomicfile.SyncDir(runsDir)
}

// Close unlocks the run, and removes it unless it was published.
func (d *Draft) Close() {
	if !d.published {
		_ = os.RemoveAll(d.run.Dir)
	}
	d.lock.Unlock()
}
