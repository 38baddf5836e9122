package workspace

import (
	"errors"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"
)

// maxEntries bounds the listing of one directory.
const maxEntries = 1 << 20

var errTooMany = errors.New("too many entries")

// isUnreadable reports whether a failure to read the workspace is the runner's doing.
func isUnreadable(err error) bool {
	return isAny(err, unix.EACCES, unix.EPERM, unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.ENAMETOOLONG, errTooMany)
}

// badName reports whether a file could not be made because its name is taken or not allowed.
func badName(err error) bool {
	return isAny(err, unix.EEXIST, unix.EISDIR, unix.ENOTDIR, unix.ENAMETOOLONG, unix.EILSEQ)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// call makes a system call, again if it is interrupted, and says in its error what was tried.
func call(op, path string, do func() error) error {
	for {
		err := do()
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
	}
}

func lstat(path string) (stat, error) {
	var st unix.Stat_t
	err := call("lstat", path, func() error { return unix.Lstat(path, &st) })
	return statOf(&st), err
}

func chmod(path string, perm uint32) error {
	return call("chmod", path, func() error { return unix.Chmod(path, perm) })
}

// list returns the names in a directory, sorted. Buf is scratch space.
func list(dir string, buf []byte) (names []string, err error) {
	f, err := open(dir, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.release()
	for len(names) <= maxEntries {
		var n int
		err := call("list", dir, func() (err error) {
			n, err = unix.ReadDirent(f.fd, buf)
			return err
		})
		if err != nil || n == 0 {
			slices.Sort(names)
			return names, err
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
	return nil, &fs.PathError{Op: "list", Path: dir, Err: errTooMany}
}

func newScratch() []byte { return make([]byte, 16<<10) }

// child is the name of an entry of dir, where "." is the root.
func child(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// under is the path of name in the tree at root.
func under(root, name string) string {
	if name == "." {
		return root
	}
	return root + "/" + name
}

// file is a bare descriptor. An [os.File] costs up to five more system calls to open.
type file struct {
	fd   int
	path string
}

func open(path string, flags int, perm uint32) (file, error) {
	f := file{path: path}
	err := call("open", path, func() (err error) {
		f.fd, err = unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW, perm)
		return err
	})
	return f, err
}

func openToRead(path string) (file, error) {
	return open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
}

func (f file) Read(p []byte) (int, error) {
	n, err := f.transfer("read", unix.Read, p)
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (f file) Write(p []byte) (done int, err error) {
	for done < len(p) && err == nil {
		var n int
		n, err = f.transfer("write", unix.Write, p[done:])
		done += n
	}
	return done, err
}

func (f file) transfer(op string, do func(int, []byte) (int, error), p []byte) (n int, err error) {
	err = call(op, f.path, func() (err error) {
		n, err = do(f.fd, p)
		return err
	})
	return max(n, 0), err
}

func (f file) stat() (stat, error) {
	var st unix.Stat_t
	err := call("stat", f.path, func() error { return unix.Fstat(f.fd, &st) })
	return statOf(&st), err
}

// release closes a file that was only read.
func (f file) release() { _ = unix.Close(f.fd) }

func (f file) close() error {
	if err := unix.Close(f.fd); err != nil {
		return &fs.PathError{Op: "close", Path: f.path, Err: err}
	}
	return nil
}
