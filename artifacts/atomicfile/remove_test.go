package atomicfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"evalctl/artifacts/atomicfile"
)

// ordinaryUser returns a new directory. If the test runs as root, whom no mode stops, it goes on as
// another user. That holds for the whole process, so such a test cannot be parallel.
func ordinaryUser(t *testing.T, asRoot func(dir string)) string {
	t.Helper()
	dir := t.TempDir()
	check(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)))
	if os.Geteuid() != 0 {
		return dir
	}
	asRoot(dir)
	check(t, syscall.Seteuid(65534))
	t.Cleanup(func() { check(t, syscall.Seteuid(0)) })
	return dir
}

// makeDeepTree nests directories in dir, each with a file and one of the modes.
func makeDeepTree(t *testing.T, dir, name string, depth int, modes ...uint32) {
	t.Helper()
	fd, err := unix.Open(dir, unix.O_RDONLY, 0)
	check(t, err)
	for i := range depth {
		check(t, errors.Join(unix.Mkdirat(fd, name, 0o700), unix.Symlinkat("nowhere", fd, "link")))
		below, err := unix.Openat(fd, name, unix.O_RDONLY, 0)
		check(t, errors.Join(err, unix.Fchmod(fd, modes[i%len(modes)]), unix.Close(fd)))
		fd = below
	}
	check(t, unix.Close(fd))
}

func TestRemoveAllOfDeepTreesWithFewDescriptors(t *testing.T) {
	dir := ordinaryUser(t, func(string) {})
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	for _, tt := range []struct {
		name  string
		depth int
		modes []uint32
	}{
		{"d", 2000, []uint32{0o755}},
		{strings.Repeat("d", 200), 200, []uint32{0, 0o500, 0o400, 0o300, 0o100}},
		{"d", 100, []uint32{0o500}},
	} {
		check(t, os.Mkdir(dir+"/orphan", 0o700))
		makeDeepTree(t, dir+"/orphan", tt.name, tt.depth, tt.modes...)
		check(t, errors.Join(atomicfile.RemoveOrphans(dir, "orphan")...))
		wantNames(t, dir)
	}
}

func TestRemoveAllStaysInsideItsTree(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(os.MkdirAll(dir+"/outside/kept", 0o700), os.Mkdir(dir+"/tree", 0o700),
		os.Symlink("../outside", dir+"/tree/link"), os.Symlink("outside", dir+"/link")))
	for _, path := range []string{dir + "/tree", dir + "/link/", dir + "/absent", ""} {
		check(t, atomicfile.RemoveAll(path))
	}
	if err := atomicfile.RemoveAll(dir + "/outside/."); err == nil {
		t.Error("a path that ends in a dot was taken")
	}
	wantNames(t, dir, "outside")
	wantNames(t, dir+"/outside", "kept")
}

func TestWhatCannotBeRemovedIsReported(t *testing.T) {
	if os.Geteuid() != 0 {
		if os.Getenv("CI") == "true" {
			t.Fatal("CI lacks root")
		}
		t.Skip("needs root")
	}
	dir := ordinaryUser(t, func(dir string) {
		check(t, errors.Join(os.MkdirAll(dir+"/orphan/of-root/inner", 0o755), os.Chmod(dir+"/orphan", 0o777),
			os.Mkdir(dir+"/orphan-of-another-user", 0o700)))
	})
	check(t, os.MkdirAll(dir+"/orphan/ours/inner", 0o700))
	failures := atomicfile.RemoveOrphans(dir, "orphan")
	if len(failures) != 1 || !errors.Is(failures[0], fs.ErrPermission) || !strings.Contains(failures[0].Error(), dir+"/orphan:") {
		t.Errorf("the failures are %v", failures)
	}
	wantNames(t, dir+"/orphan", "of-root")
}
