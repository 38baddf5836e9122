package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// Links says where in a tree symbolic links may be: under a directory's name, or as below.
type Links string

// The places for links that are no directory's name.
const (
	NoLinks  Links = ""
	AnyLinks Links = "."
)

func (l Links) allow(name string) bool {
	return l == AnyLinks || l != NoLinks && strings.HasPrefix(name, string(l)+"/")
}

// Unpack reads an archive that nobody has vouched for into dir, which is empty and passes its
// group and permissions on. It makes only new files, directories and links, each in a directory
// that it made itself, so it never writes through a link or outside dir.
func Unpack(r io.Reader, dir string, links Links) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	like, err := root.Stat(".")
	if err != nil {
		return err
	}
	u := unpacker{root: root, like: like, links: links, made: map[string]bool{".": true}}
	err = u.all(r)
	_, ofDisk := errors.AsType[syscall.Errno](err)
	if err == nil || errors.Is(err, ErrRefused) || ofDisk && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return refuse("%v", err)
}

type unpacker struct {
	root  *os.Root
	like  fs.FileInfo
	links Links
	made  map[string]bool
	budget
}

func (u *unpacker) all(r io.Reader) error {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	in := tar.NewReader(unzipped)
	for {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = u.spend(h)
		}
		if err == nil {
			err = u.add(h, in)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) add(h *tar.Header, content io.Reader) error {
	switch name := h.Name; {
	case !filepath.IsLocal(name) || name != path.Clean(name) || !u.made[path.Dir(name)]:
		return refuse("%q is not in one of its directories", name)
	case h.Typeflag == tar.TypeDir:
		return u.dir(name)
	case h.Typeflag == tar.TypeReg:
		return u.file(name, h.Mode&0o100 != 0, content)
	case h.Typeflag == tar.TypeSymlink && u.links.allow(name):
		return u.root.Symlink(h.Linkname, name)
	}
	return refuse("%q is a link or a special file", h.Name)
}

func (u *unpacker) dir(name string) error {
	if err := u.root.Mkdir(name, 0o700); err != nil {
		return err
	}
	u.made[name] = true
	f, err := u.root.Open(name)
	if err != nil {
		return err
	}
	u.inherit(f, fs.ModePerm|fs.ModeSetgid)
	return f.Close()
}

func (u *unpacker) file(name string, executable bool, content io.Reader) error {
	mask := fs.FileMode(0o666)
	if executable {
		mask = fs.ModePerm
	}
	f, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mask&0o700)
	if err != nil {
		return err
	}
	u.inherit(f, mask)
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// inherit ignores refusals: an owner outside the group needs no help from it, and a file system
// without modes has nothing to set.
func (u *unpacker) inherit(f *os.File, mask fs.FileMode) {
	if st, ok := u.like.Sys().(*syscall.Stat_t); ok {
		_ = f.Chown(-1, int(st.Gid))
	}
	_ = f.Chmod(u.like.Mode() & mask)
}
