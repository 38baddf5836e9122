// Package archive carries a tree of files between machines, as a gzipped tar. It keeps names,
// content, links and the executable bit, and no owners or times, so equal trees pack alike.
package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"evalctl/artifacts/atomicfile"
)

// The most that one archive holds, once unpacked.
const (
	maxBytes   = 16 << 30
	maxEntries = 2_000_000
)

// ErrRefused is the error of a tree or an archive that breaks this package's rules.
var ErrRefused = errors.New("not a valid archive")

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// budget counts an archive's entries against the limits.
type budget struct{ bytes, entries int64 }

func (b *budget) spend(h *tar.Header) error {
	b.entries++
	if b.entries > maxEntries || h.Size > maxBytes-b.bytes {
		return refuse("it is over the limit of %d GiB or %d files", maxBytes>>30, maxEntries)
	}
	b.bytes += h.Size
	return nil
}

// Pack writes the tree under dir to w. It follows no links.
func Pack(w io.Writer, dir string) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	p := packer{out: tar.NewWriter(zipped)}
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		return p.add(path, name, d.Type())
	})
	if err == nil {
		err = p.out.Close()
	}
	if err != nil {
		return err
	}
	return zipped.Close()
}

type packer struct {
	out *tar.Writer
	budget
}

func (p *packer) add(path, name string, kind fs.FileMode) error {
	switch kind {
	case fs.ModeDir:
		return p.begin(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755})
	case fs.ModeSymlink:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return p.begin(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target})
	}
	f, info, err := atomicfile.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	h := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: info.Size(), Mode: 0o644 | int64(info.Mode()&0o100)}
	if err := p.begin(h); err != nil {
		return err
	}
	if _, err = io.CopyN(p.out, f, h.Size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read", name)
	}
	return err
}

func (p *packer) begin(h *tar.Header) error {
	if err := p.spend(h); err != nil {
		return err
	}
	return p.out.WriteHeader(h)
}
