package fleet

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/jobs/fleet/internal/archive"
)

// A worker keeps the snapshots that it used last, up to both of these.
const (
	maxSnapshots     = 8
	maxSnapshotBytes = 2 << 30
)

const snapshotSuffix = ".tar.gz"

// snapshotCache keeps snapshots packed, as the server has them. Each use is verified, so they need
// neither a sync nor a lock.
type snapshotCache struct {
	fleet *Fleet
	dir   string
}

// provide gives run its snapshot and calls verify. If a kept copy fails, it tries the server's.
func (c snapshotCache) provide(ctx context.Context, run *artifacts.Run, verify func() error) error {
	digest := run.Info.Suite.Digest
	name := strings.TrimPrefix(digest, "sha256:")
	if !artifacts.IsPlain(name) {
		return lost("run "+run.Info.RunID, errors.New("it names no snapshot"))
	}
	path := filepath.Join(c.dir, name+snapshotSuffix)
	use := func(packed *os.File) error {
		if err := unpack(packed, digest, run.SnapshotDir(), archive.AnyLinks); err != nil {
			return err
		}
		return verify()
	}
	if kept, _, err := atomicfile.Open(path); err == nil {
		defer kept.Close()
		_ = os.Chtimes(path, time.Time{}, time.Now()) // it only sets the order of eviction
		if err := use(kept); !diag.Is(err, diag.SuiteChanged, diag.RunCorrupt) {
			return err
		}
		if err := os.RemoveAll(run.SnapshotDir()); err != nil {
			return err
		}
	}
	// In the run's copy, a download that is cut short goes with it.
	fresh, err := os.CreateTemp(run.Dir, atomicfile.TempPrefix)
	if err != nil {
		return err
	}
	defer fresh.Close()
	if err := c.fleet.download(ctx, c.fleet.shared.snapshots, digest, fresh); err != nil {
		return err
	}
	if err := use(fresh); err != nil {
		return err
	}
	_ = os.Rename(fresh.Name(), path) // if it is not kept, it is downloaded again
	c.trim()
	return nil
}

func (c snapshotCache) trim() {
	entries, _ := os.ReadDir(c.dir)
	var kept []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), snapshotSuffix) {
			kept = append(kept, info)
		}
	}
	slices.SortFunc(kept, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, info := range kept {
		size += info.Size()
		if i >= maxSnapshots || (i > 0 && size > maxSnapshotBytes) {
			_ = os.Remove(filepath.Join(c.dir, info.Name()))
		}
	}
}
