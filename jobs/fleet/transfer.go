package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/fleet/internal/archive"
	"evalctl/jobs/internal/spec"
)

const (
	// headObject is a run's directory without its snapshot, as it was when the run was made.
	headObject = "run"
	// uploadWindow is how many bytes may be on their way to the server's disk.
	uploadWindow = 4 << 20
	// A download may take downloadPatience, and a second more for each slowestRate bytes.
	downloadPatience = 15 * time.Second
	slowestRate      = 128 << 10
)

// objectStore can also look at the chunks behind its objects.
type objectStore struct {
	jetstream.ObjectStore
	js jetstream.JetStream
}

// whole describes an object, or returns nil unless all of it is there. A Put that fails near its
// end leaves the description without the content.
func (o objectStore) whole(ctx context.Context, name string) (*jetstream.ObjectInfo, error) {
	object, err := o.GetInfo(ctx, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	stream, err := o.js.Stream(ctx, "OBJ_"+object.Bucket)
	if err != nil {
		return nil, err
	}
	chunks := chunkSubject(object.Bucket, object.NUID)
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(chunks))
	if err != nil || info.State.Subjects[chunks] != uint64(object.Chunks) {
		return nil, err
	}
	return object, nil
}

// pack gives its errors a code, so that none passes for the server's or for the end of the data.
func pack(w io.Writer, dir string) error {
	if err := archive.Pack(w, dir); err != nil {
		return diag.Storage.Errorf("cannot pack %s: %v", dir, err).Hintf("see that its files are readable, and that nothing still writes to them")
	}
	return nil
}

// upload stores the tree under dir as an object.
func (f *Fleet) upload(ctx context.Context, bucket objectStore, name, dir string) error {
	status, err := bucket.Status(ctx)
	if err != nil {
		return err
	}
	packed, w := io.Pipe()
	defer func() { _ = packed.Close() }() // it cannot fail
	go func() { w.CloseWithError(pack(w, dir)) }()
	chunks := &chunker{r: packed, settle: func() error { return f.settle(ctx, status.Bucket()) }}
	_, err = bucket.Put(ctx, jetstream.ObjectMeta{Name: name}, chunks)
	return err
}

// settle waits until an object store has dealt with all that was sent to it. Put sends without
// waiting, and a server drops what its disk cannot keep up with. So a message that is bound to be
// refused goes the same way, and its refusal is the sign.
func (f *Fleet) settle(ctx context.Context, bucket string) error {
	_, err := f.js.Publish(ctx, chunkSubject(bucket, "settle"), nil, jetstream.WithExpectStream("none"))
	if _, answered := errors.AsType[*jetstream.APIError](err); answered {
		return nil
	}
	return err
}

// chunker fills every read, since each becomes a message, and settles after each window.
type chunker struct {
	r         io.Reader
	settle    func() error
	unsettled int
}

func (c *chunker) Read(p []byte) (int, error) {
	if c.unsettled >= uploadWindow {
		if err := c.settle(); err != nil {
			return 0, err
		}
		c.unsettled = 0
	}
	n, err := io.ReadFull(c.r, p)
	c.unsettled += n
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // the next read finds the end
	}
	return n, err
}

func chunkSubject(bucket, id string) string { return "$O." + bucket + ".C." + id }

// storeSnapshot uploads the tree under dir unless the fleet has it, intact, under that digest.
func (f *Fleet) storeSnapshot(ctx context.Context, digest, dir string) error {
	if stored, err := f.hasSnapshot(ctx, digest, dir); stored || err != nil {
		return err
	}
	return f.upload(ctx, f.snapshots, digest, dir)
}

func (f *Fleet) hasSnapshot(ctx context.Context, digest, dir string) (bool, error) {
	object, err := f.snapshots.whole(ctx, digest)
	if object == nil {
		return false, err
	}
	sum := sha256.New()
	err = pack(sum, dir)
	return err == nil && jetstream.GetObjectDigestValue(sum) == object.Digest, err
}

// fetchSnapshot gives a copy of a run its snapshot, verified.
func (f *Fleet) fetchSnapshot(ctx context.Context, run *artifacts.Run) error {
	if err := fetch(ctx, f.snapshots, run.Info.Suite.Digest, run.SnapshotDir(), archive.AnyLinks); err != nil {
		return err
	}
	return spec.VerifySnapshot(run)
}

// download copies an object to the file to.
func download(ctx context.Context, bucket objectStore, name string, to *os.File) error {
	info, err := bucket.GetInfo(ctx, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrBadObjectMeta) {
		return lost("object "+name, err)
	}
	if err != nil {
		return err
	}
	// Without a deadline the library allows five seconds, whatever the size.
	ctx, cancel := context.WithTimeout(ctx, downloadPatience+time.Duration(info.Size/slowestRate)*time.Second)
	defer cancel()
	object, err := bucket.Get(ctx, name)
	if err != nil {
		return err
	}
	// A read that is blocked heeds only that deadline, so it may have to be left behind.
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(to, object)
		_ = object.Close()
		copied <- err
	}()
	select {
	case err := <-copied:
		return arrival(ctx, name, err)
	case <-ctx.Done():
	case <-time.After(answerPatience):
	}
	// The library would wait for chunks that are not there, and that would pass for an outage.
	if found, err := bucket.whole(ctx, name); found == nil {
		return cmp.Or(err, lost("object "+name, errors.New("its content is gone")))
	}
	select {
	case err := <-copied:
		return arrival(ctx, name, err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// arrival tells a download that was damaged from one that was cut off.
func arrival(ctx context.Context, name string, err error) error {
	if errors.Is(err, jetstream.ErrDigestMismatch) && ctx.Err() == nil {
		return diag.Storage.Errorf("object %s arrived damaged from the fleet", name).Hintf("try again, then check the server's disk")
	}
	return err
}

// fetch unpacks an object into dir, which it makes if need be.
func fetch(ctx context.Context, bucket objectStore, name, dir string, links archive.Links) error {
	file, err := os.CreateTemp(filepath.Dir(dir), atomicfile.TempPrefix)
	if err != nil {
		return err
	}
	defer file.Close()
	// Without a name it cannot be left behind. Another process's sweep may have seen to that.
	if err := os.Remove(file.Name()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := download(ctx, bucket, name, file); err != nil {
		return err
	}
	return unpack(file, name, dir, links)
}

func unpack(file *os.File, name, dir string, links archive.Links) error {
	perm, err := atomicfile.PermOf(filepath.Dir(dir))
	if err == nil {
		err = perm.MkdirAll(dir)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err == nil {
		err = archive.Unpack(file, dir, links)
	}
	if errors.Is(err, archive.ErrRefused) {
		return lost("object "+name, err)
	}
	return err
}

// copyHead starts a copy of r in parent. The caller closes the draft.
func (s *shelf) copyHead(ctx context.Context, r *record, parent string) (*artifacts.Draft, *artifacts.Run, error) {
	draft, err := artifacts.NewDraft(parent)
	if err != nil {
		return nil, nil, err
	}
	run, err := draft.Copy(func(dir string) error { return fetch(ctx, s.files, headObject, dir, archive.NoLinks) })
	if err == nil && (run.Info.RunID != r.RunID || run.Info.TrialCount() != r.Trials || run.Info.Schedule == nil || run.Info.Origin != nil) {
		err = lost("run "+r.RunID, errors.New("its files are those of another run"))
	}
	if err != nil {
		draft.Close()
		return nil, nil, err
	}
	return draft, run, nil
}

// scratch makes a private directory that is gone after remove, or after the next call if we die.
func scratch() (dir string, remove func(), err error) {
	const prefix = "evalctl-fleet-"
	atomicfile.Sweep(os.TempDir(), prefix)
	dir, lock, err := atomicfile.Perm{}.LockedDir(os.TempDir(), prefix)
	return dir, func() {
		_ = atomicfile.RemoveAll(dir)
		lock.Unlock()
	}, err
}
