package atomicfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"evalctl/artifacts/atomicfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantNames(t *testing.T, dir string, want ...string) {
	t.Helper()
	got, err := atomicfile.Names(dir)
	slices.Sort(got)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s holds %v (%v), want %v", dir, got, err, want)
	}
}

func TestPermFollowsTheDirectoryNotTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	for _, tc := range []struct{ parent, dir, file fs.FileMode }{
		{0o700, 0o700, 0o600}, {0o755, 0o755, 0o644}, {0o770, 0o770, 0o660}, {0o777, 0o755, 0o644},
	} {
		root := t.TempDir()
		check(t, os.Chmod(root, tc.parent))
		perm, err := atomicfile.PermOf(root)
		check(t, err)
		check(t, perm.MkdirAll(root+"/a/b"))
		check(t, perm.WriteNew(root+"/file", nil))
		check(t, atomicfile.EnsureDir(root, "lasting"))
		for name, want := range map[string]fs.FileMode{"a": tc.dir, "a/b": tc.dir, "lasting": tc.dir, "file": tc.file} {
			info, err := os.Stat(filepath.Join(root, name))
			check(t, err)
			if got := info.Mode().Perm(); got != want {
				t.Errorf("under %o, %s has %o, want %o", tc.parent, name, got, want)
			}
		}
	}
}

func TestEnsureDirAtOnce(t *testing.T) {
	dir := t.TempDir()
	var g errgroup.Group
	for range 8 {
		g.Go(func() error { return atomicfile.EnsureDir(dir, "runs") })
	}
	check(t, g.Wait())
	wantNames(t, dir, "runs")
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(os.Mkdir(dir+"/from", 0o700), os.Mkdir(dir+"/empty", 0o700), os.Symlink("target", dir+"/link")))
	if err := atomicfile.Rename(dir+"/from", dir+"/empty"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("rename over an empty directory: %v", err)
	}
	if err := (atomicfile.Perm{}).WriteNew(dir+"/link", []byte("x")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("write through a link: %v", err)
	}
	wantNames(t, dir, "empty", "from", "link")
}

func TestReplaceIsNeverSeenHalfDone(t *testing.T) {
	const size = 64 << 10
	dir := t.TempDir()
	replace := func(letter rune) error {
		return atomicfile.Perm{}.Replace(dir+"/file", []byte(strings.Repeat(string(letter), size)))
	}
	check(t, replace('a'))
	var g errgroup.Group
	g.Go(func() error { return errors.Join(replace('b'), replace('c'), replace('z')) })
	g.Go(func() error {
		for range 200 {
			if data, err := atomicfile.ReadFile(dir+"/file", size); err != nil || len(data) != size || data[0] != data[size-1] {
				return errors.Join(err, fmt.Errorf("read %d torn bytes", len(data)))
			}
		}
		return nil
	})
	check(t, g.Wait())
	wantNames(t, dir, "file")
}

func TestReadFileRefusesWhatWasPlanted(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(os.WriteFile(dir+"/four", []byte("1234"), 0o600), os.WriteFile(dir+"/five", []byte("12345"), 0o600),
		os.Symlink("four", dir+"/link"), syscall.Mkfifo(dir+"/fifo", 0o600)))
	for name, want := range map[string]error{
		"four": nil, "five": atomicfile.ErrTooLarge, "absent": fs.ErrNotExist,
		"link": atomicfile.ErrNotRegular, "fifo": atomicfile.ErrNotRegular, ".": atomicfile.ErrNotRegular,
	} {
		if _, err := atomicfile.ReadFile(filepath.Join(dir, name), 4); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestLockFollowsARename(t *testing.T) {
	dir := t.TempDir()
	path, lock, err := atomicfile.Perm{}.LockedDir(dir, "x")
	check(t, err)
	check(t, atomicfile.Rename(path, dir+"/moved"))
	if _, err := atomicfile.TryLock(dir + "/moved"); !errors.Is(err, atomicfile.ErrLocked) || !atomicfile.Locked(dir+"/moved") {
		t.Errorf("second lock: %v", err)
	}
	lock.Unlock()
	lock.Unlock()
	if atomicfile.Locked(dir+"/moved") || atomicfile.Locked(path) {
		t.Error("locked after Unlock")
	}
}

func TestSweepTakesOnlyOrphans(t *testing.T) {
	dir := t.TempDir()
	live, lock, err := atomicfile.Perm{}.LockedDir(dir, atomicfile.TempPrefix)
	check(t, err)
	defer lock.Unlock()
	orphan := atomicfile.TempName(dir)
	check(t, errors.Join(os.MkdirAll(orphan+"/closed/inner", 0o700), os.Chmod(orphan+"/closed", 0), os.Mkdir(dir+"/published", 0o700)))
	atomicfile.Sweep(dir, atomicfile.TempPrefix)
	wantNames(t, dir, filepath.Base(live), "published")
	wantNames(t, orphan)
}

func TestSyncSkipsWhatCannotBeSynced(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(syscall.Mkfifo(dir+"/fifo", 0o600), os.Symlink("nowhere", dir+"/link")))
	check(t, atomicfile.Sync(dir))
	if err := atomicfile.Sync(dir + "/absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("syncing what is not there: %v", err)
	}
}
