package event

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"evalctl/artifacts/atomicfile"
)

// File appends lines to a run's events.jsonl. No result depends on the log, so a line that the disk
// has no room for is dropped and never fails a run.
type File struct {
	Path string

	mu   sync.Mutex
	file *os.File
	size int64
}

// Write appends one whole line, or nothing.
func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil && f.open() != nil {
		return len(line), nil
	}
	if _, err := f.file.Write(line); err != nil {
		_ = f.file.Truncate(f.size)
	} else {
		f.size += int64(len(line))
	}
	return len(line), nil
}

func (f *File) open() error {
	perm, err := atomicfile.PermOf(filepath.Dir(f.Path))
	if err != nil {
		return err
	}
	if err := perm.WriteNew(f.Path, nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.OpenFile(f.Path, os.O_RDWR|os.O_APPEND|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	size, err := dropTornLine(file)
	if err != nil {
		file.Close()
		return err
	}
	f.file, f.size = file, size
	return nil
}

// dropTornLine removes what a crash left after the last newline, and returns the new size.
func dropTornLine(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	size := info.Size()
	for last := make([]byte, 1); size > 0; size-- {
		if _, err := file.ReadAt(last, size-1); err != nil || last[0] == '\n' {
			break
		}
	}
	if size == info.Size() {
		return size, nil
	}
	return size, file.Truncate(size)
}

// Close closes the file. A later Write opens it again.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		f.file.Close()
		f.file = nil
	}
}
