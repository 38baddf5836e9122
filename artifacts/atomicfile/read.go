package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Errors of [Open] and [ReadFile].
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("too large")
)

// Open opens a regular file for reading. It never follows a final link or blocks on a FIFO.
func Open(path string) (*os.File, fs.FileInfo, error) {
	fd, err := open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENXIO) {
		err = pathError("open", path, ErrNotRegular)
	}
	if err != nil {
		return nil, nil, err
	}
	// Left non-blocking, the file would be offered to the poller.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0)
	f := os.NewFile(uintptr(fd), path)
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		f.Close()
		return nil, nil, pathError("open", path, ErrNotRegular)
	}
	return f, info, nil
}

// ReadFile reads a file as [Open] does, unless it holds more than limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, info, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() > limit {
		return nil, pathError("read", path, fmt.Errorf("%w: over %d bytes", ErrTooLarge, limit))
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, pathError("read", path, err)
}

// Names lists a directory, unsorted. A missing directory is empty.
func Names(dir string) ([]string, error) {
	fd, err := open(dir, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	return f.Readdirnames(-1)
}
