package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// fewFiles is the most that Sync flushes one by one. Beyond it, one flush of the whole file
// system is cheaper, although that also writes out other files, such as large workspaces that
// were about to be removed.
const fewFiles = 512

// Sync makes the given files and whole trees, all on one file system, survive a power cut.
// Their own names are not covered: see [SyncDir].
func Sync(paths ...string) error {
	var all []string
	for _, root := range paths {
		err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			if err == nil && (d.IsDir() || d.Type().IsRegular()) {
				all = append(all, path)
			}
			if canSyncFS && len(all) > fewFiles {
				return fs.SkipAll
			}
			return err
		})
		if err != nil {
			return err
		}
		if canSyncFS && len(all) > fewFiles {
			return withFile(root, syncFS)
		}
	}
	// Flushes that overlap share one journal commit.
	var g errgroup.Group
	g.SetLimit(16)
	for _, path := range all {
		g.Go(func() error { return withFile(path, (*os.File).Sync) })
	}
	return g.Wait()
}

// SyncDir makes the names in dir survive a power cut.
func SyncDir(dir string) error { return withFile(dir, (*os.File).Sync) }

func withFile(path string, do func(*os.File) error) error {
	fd, err := open(path, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	return do(f)
}

// Rename moves a file or directory, and fails with [fs.ErrExist] if the new name is taken.
func Rename(from, to string) error {
	err := renameNoReplace(from, to)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.ENOTSUP) {
		// This file system cannot refuse for us.
		if _, err = os.Lstat(to); err == nil {
			err = unix.EEXIST
		} else {
			err = unix.Rename(from, to)
		}
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// FreeSpace is the number of bytes that an ordinary user can still write under path.
func FreeSpace(path string) (int64, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(path, &st); err != nil {
		return 0, pathError("statfs", path, err)
	}
	return freeBytes(&st), nil
}

func freeBytes(st *unix.Statfs_t) int64 {
	if st.Files > 0 && st.Ffree == 0 {
		return 0
	}
	return int64(st.Bavail * blockSize(st))
}

// IsFull reports whether err comes from a full disk or an exhausted quota.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
