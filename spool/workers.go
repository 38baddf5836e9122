package spool

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"evalctl/artifacts/atomicfile"
)

// Register announces a worker as workers/NAME.json until it closes the result or dies. The error
// wraps [ErrBusy] if a live worker has that name.
// It begins with a [Spool.Sweep].
func (s *Spool) Register(name string, payload []byte) (io.Closer, error) {
	if name == "" || strings.Contains(name, "/") {
		return nil, fmt.Errorf(`bad worker name %q: it must not be empty or hold "/"`, name)
	}
	if err := s.ensure(s.workersDir()); err != nil {
		return nil, fmt.Errorf("register worker %s: %w", name, err)
	}
	s.Sweep()
	path := filepath.Join(s.workersDir(), name+".json")
	lock, err := s.write(payload, func(from string) error { return renameOverUnowned(from, path) })
	if err != nil {
		return nil, fmt.Errorf("register worker %s: %w", name, err)
	}
	return closer(sync.OnceValue(func() error {
		defer lock.Unlock()
		return os.RemoveAll(path)
	})), nil
}

// Sweep clears away the files of dead workers and half-written files in tmp/. Staged jobs stay:
// only the caller knows whether one is worth keeping.
func (s *Spool) Sweep() {
	atomicfile.Sweep(s.workersDir(), "")
	atomicfile.Sweep(s.dir(Staged, ""), atomicfile.TempPrefix)
}

type closer func() error

func (c closer) Close() error { return c() }

// Workers returns the payloads of the live workers, in the order of their names.
func (s *Spool) Workers() ([][]byte, error) {
	names, err := atomicfile.Names(s.workersDir())
	if err != nil {
		return nil, fmt.Errorf("list workers: %w", err)
	}
	slices.Sort(names)
	var payloads [][]byte
	for _, name := range names {
		path := filepath.Join(s.workersDir(), name)
		if !atomicfile.Locked(path) {
			continue
		}
		payload, err := atomicfile.ReadFile(path, maxPayload)
		if absent(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("list workers: %w", err)
		}
		payloads = append(payloads, payload)
	}
	return payloads, nil
}
