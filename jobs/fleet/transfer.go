package fleet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/fleet/internal/archive"
	"evalctl/jobs/fleet/internal/objects"
	"evalctl/jobs/internal/spec"
)

// runObject is a run's directory without its snapshot, as it was when the run was made.
const runObject = "run"

// openFiles opens the objects that a run has to itself.
func (f *Fleet) openFiles(ctx context.Context, r *record) (*objects.Store, error) {
	files, err := f.openObjects(ctx, filesPrefix+r.Instance)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil, lost("run "+r.RunID, errors.New("its files are gone"))
	}
	return files, err
}

// pack gives its errors a code, so that none passes for the end of the data.
func pack(w io.Writer, dir string) error {
	if err := archive.Pack(w, dir); err != nil {
		return diag.Storage.Errorf("cannot pack %s: %v", dir, err).
			Hintf("see that its files are readable, and that nothing still writes to them")
	}
	return nil
}

// upload stores the tree under dir as an object.
func (f *Fleet) upload(ctx context.Context, store *objects.Store, name, dir string) error {
	return f.withFailover(ctx, func() error {
		packed, w := io.Pipe()
		defer func() { _ = packed.Close() }() // it cannot fail
		go func() { w.CloseWithError(pack(w, dir)) }()
		return store.Put(ctx, name, packed)
	})
}

// download makes an object the content of a file.
func (f *Fleet) download(ctx context.Context, store *objects.Store, name string, to *os.File) error {
	err := f.withFailover(ctx, func() error {
		if err := to.Truncate(0); err != nil {
			return err
		}
		return store.Get(ctx, name, io.NewOffsetWriter(to, 0))
	})
	switch {
	case errors.Is(err, objects.ErrMissing):
		return lost("object "+name, err)
	case errors.Is(err, objects.ErrDamaged):
		return diag.Storage.Errorf("object %s arrived damaged from the fleet", name).
			Hintf("try again, then check the server's disk")
	}
	return err
}

// fetch unpacks an object into dir, which it makes if need be.
func (f *Fleet) fetch(ctx context.Context, store *objects.Store, name, dir string, links archive.Links) error {
	file, err := os.CreateTemp(filepath.Dir(dir), atomicfile.TempPrefix)
	if err != nil {
		return fmt.Errorf("making room for a download: %w", err)
	}
	defer file.Close()
	// Without a name it cannot be left behind. Another process's sweep may have seen to that.
	if err := os.Remove(file.Name()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := f.download(ctx, store, name, file); err != nil {
		return err
	}
	return unpack(file, name, dir, links)
}

func unpack(file *os.File, name, dir string, links archive.Links) error {
	perm, err := atomicfile.PermOf(filepath.Dir(dir))
	if err != nil {
		return err
	}
	if err := perm.MkdirAll(dir); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	err = archive.Unpack(file, dir, links)
	if errors.Is(err, archive.ErrRefused) {
		return lost("object "+name, err)
	}
	return err
}

// fetchRun starts a copy of r in parent, without its snapshot and trials. The caller closes the draft.
func (f *Fleet) fetchRun(ctx context.Context, r *record, parent string) (*artifacts.Draft, *artifacts.Run, error) {
	files, err := f.openFiles(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	draft, err := artifacts.NewDraft(parent)
	if err != nil {
		return nil, nil, err
	}
	run, err := draft.Copy(func(dir string) error { return f.fetch(ctx, files, runObject, dir, archive.NoLinks) })
	if err != nil {
		draft.Close()
		return nil, nil, err
	}
	info := run.Info
	if info.RunID != r.RunID || info.TrialCount() != r.Trials || info.Schedule == nil || info.Origin != nil {
		draft.Close()
		return nil, nil, lost("run "+r.RunID, errors.New("its files are those of another run"))
	}
	return draft, run, nil
}

// fetchTrial unpacks the directory of a result into dir, and verifies it.
func (f *Fleet) fetchTrial(ctx context.Context, files *objects.Store, r result, dir string) (*artifacts.Trial, error) {
	if err := f.fetch(ctx, files, r.Object, dir, artifacts.WorkspaceDir); err != nil {
		return nil, err
	}
	t, err := artifacts.OpenTrial(dir)
	if err != nil {
		return nil, err
	}
	return t, t.Verify()
}

// fetchSnapshot gives a copy of a run its snapshot, verified.
func (f *Fleet) fetchSnapshot(ctx context.Context, run *artifacts.Run) error {
	if err := f.fetch(ctx, f.shared.snapshots, run.Info.Suite.Digest, run.SnapshotDir(), archive.AnyLinks); err != nil {
		return err
	}
	return spec.VerifySnapshot(run)
}

// statSnapshot fails with [objects.ErrMissing] unless the fleet has all of a snapshot.
func (f *Fleet) statSnapshot(ctx context.Context, digest string) (*jetstream.ObjectInfo, error) {
	var stored *jetstream.ObjectInfo
	err := f.withFailover(ctx, func() (err error) {
		stored, err = f.shared.snapshots.Stat(ctx, digest)
		return err
	})
	return stored, err
}

// storeSnapshot uploads the tree under dir unless the fleet has it, intact, under that digest.
func (f *Fleet) storeSnapshot(ctx context.Context, digest, dir string) error {
	stored, err := f.statSnapshot(ctx, digest)
	if errors.Is(err, objects.ErrMissing) {
		return f.upload(ctx, f.shared.snapshots, digest, dir)
	}
	if err != nil {
		return err
	}
	sum := sha256.New()
	if err := pack(sum, dir); err != nil {
		return err
	}
	if stored.Digest == jetstream.GetObjectDigestValue(sum) {
		return nil
	}
	return f.upload(ctx, f.shared.snapshots, digest, dir)
}

// newScratchDir makes a private directory that is gone after remove, or after the next call if we die.
func newScratchDir() (dir string, remove func(), err error) {
	const prefix = "evalctl-fleet-"
	atomicfile.Sweep(os.TempDir(), prefix)
	dir, lock, err := atomicfile.Perm{}.LockedDir(os.TempDir(), prefix)
	if err != nil {
		return "", nil, fmt.Errorf("making a temporary directory: %w", err)
	}
	return dir, func() {
		_ = atomicfile.RemoveAll(dir)
		lock.Unlock()
	}, nil
}
