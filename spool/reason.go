package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"evalctl/artifacts/atomicfile"
)

const reasonSuffix = ".reason"

func reasonPath(path string) string {
	dir, name := filepath.Split(path)
	return dir + withSuffix(name, reasonSuffix, maxName)
}

// withSuffix appends suffix to as much of name as fits in limit bytes.
func withSuffix(name, suffix string, limit int) string {
	if room := limit - len(suffix); len(name) > room {
		name = strings.ToValidUTF8(name[:room], "")
	}
	return name + suffix
}

func readReason(path string) []byte {
	reason, _ := atomicfile.ReadFile(reasonPath(path), maxPayload)
	return reason
}

// setReason stores or, if it is empty, removes the reason of the job at path. It cannot fail: a
// job without its reason is better than one that a full disk keeps from moving.
func (s *Spool) setReason(st State, path string, reason []byte) {
	if !st.hasReason() {
		return
	}
	path = reasonPath(path)
	if len(reason) > 0 {
		reason = reason[:min(len(reason), maxPayload)]
		if lock, err := s.write(reason, func(from string) error { return os.Rename(from, path) }); err == nil {
			lock.Unlock()
			return
		}
	}
	_ = os.Remove(path)
}

// withReason stores the reason first, so that nobody sees the job arrive at path without it.
func (s *Spool) withReason(st State, path string, reason []byte, arrive func() error) error {
	s.setReason(st, path, reason)
	err := arrive()
	if err != nil && !exists(path) {
		s.setReason(st, path, nil)
	}
	return err
}

// moveToDead moves anything to dead/, under its own name if that is free, and returns its new path.
func (s *Spool) moveToDead(from string, reason []byte) (string, error) {
	dir, base := s.dir(Dead, ""), filepath.Base(from)
	if err := s.ensure(dir); err != nil {
		return "", err
	}
	for n, name := 1, base; ; n++ {
		if _, err := os.Lstat(from); err != nil {
			return "", err
		}
		if path := filepath.Join(dir, name); !strings.HasSuffix(name, reasonSuffix) && !exists(path) {
			err := s.withReason(Dead, path, reason, func() error { return atomicfile.Rename(from, path) })
			if !errors.Is(err, fs.ErrExist) {
				return path, err
			}
		}
		name = withSuffix(base, fmt.Sprintf("~%d", n), maxName-len(reasonSuffix))
	}
}
