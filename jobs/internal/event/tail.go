package event

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"math"

	"evalctl/artifacts/atomicfile"
)

// Tail reads a run's log as it grows.
type Tail struct {
	Path   string
	offset int64
}

// Read calls emit with each whole line that the file has gained since the last call.
func (t *Tail) Read(emit func(line []byte) error) error {
	f, _, err := atomicfile.Open(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewReader(io.NewSectionReader(f, t.offset, math.MaxInt64-t.offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := emit(line); err != nil {
			return err
		}
		t.offset += int64(len(line))
	}
}
