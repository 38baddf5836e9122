package spool

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"evalctl/artifacts/atomicfile"
)

// Entry is a job as it was seen at one moment.
type Entry struct {
	Key
	State  State
	Path   string
	Owned  bool   // a live process holds it; probed only for Staged and Active
	Reason []byte // for Dead and Canceled
}

// findPasses bounds the search in a busy spool. To be missed, a job has to step back to an
// earlier state, a synced move, within the few microseconds of every single pass.
const findPasses = 32

// Find looks a job up without listing anything. The error wraps [fs.ErrNotExist] if the job is
// in no state, or only Staged.
func (s *Spool) Find(k Key) (Entry, error) {
	if k.check() != nil {
		return Entry{}, fmt.Errorf("find job %q: %w", k.ID, fs.ErrNotExist)
	}
	start := time.Now()
	for pass := range findPasses {
		// Looking in the order in which jobs travel finds any that only moves forward.
		for _, st := range states()[1:] {
			if e, err := inspect(Entry{Key: k, State: st, Path: s.path(st, k)}); !absent(err) {
				return e, err
			}
		}
		if pass == 0 && s.unchangedSince(start, k.Queue) {
			break
		}
	}
	return Entry{}, fmt.Errorf("find job %q: %w", k.ID, fs.ErrNotExist)
}

// unchangedSince reports whether it is certain that no job of the queue has moved since start.
func (s *Spool) unchangedSince(start time.Time, queue string) bool {
	return !slices.ContainsFunc(states()[1:], func(st State) bool {
		info, err := os.Stat(s.dir(st, queue))
		return err == nil && info.ModTime().After(start.Add(-clockSlack))
	})
}

// inspect fills in Owned and Reason, and fails if the job is not at e.Path.
func inspect(e Entry) (Entry, error) {
	for {
		before, err := os.Lstat(e.Path)
		switch {
		case err != nil:
			return Entry{}, err
		case e.State.hasReason():
			e.Reason = readReason(e.Path)
		case e.State == Staged || e.State == Active:
			e.Owned = atomicfile.Locked(e.Path)
		default:
			return e, nil
		}
		// A job that was moved or replaced meanwhile only seems to have no owner, or no reason.
		if after, err := os.Lstat(e.Path); e.Owned || err == nil && os.SameFile(before, after) {
			return e, nil
		}
	}
}

// List returns the jobs of all queues that are in a state, in the order of [Key.Before]. Foreign
// files are listed only in Dead.
func (s *Spool) List(st State) ([]Entry, error) {
	if err := st.check(); err != nil {
		return nil, err
	}
	queues := []string{""}
	if st == Ready {
		var err error
		queues, err = atomicfile.Names(s.dir(Ready, ""))
		if err != nil {
			return nil, fmt.Errorf("list jobs: %w", err)
		}
	}
	var all []Entry
	for _, queue := range queues {
		entries, err := s.list(st, queue)
		if err != nil && !absent(err) {
			return nil, fmt.Errorf("list jobs: %w", err)
		}
		all = append(all, entries...)
	}
	slices.SortFunc(all, func(a, b Entry) int { return a.compare(b.Key) })
	return all, nil
}

func (s *Spool) list(st State, queue string) ([]Entry, error) {
	dir := s.dir(st, queue)
	names, err := atomicfile.Names(dir)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, name := range names {
		k := keyOf(name)
		hidden := k.foreign() && (st != Dead || strings.HasSuffix(name, reasonSuffix))
		if hidden || st == Ready && k.Queue != queue {
			continue
		}
		e, err := inspect(Entry{Key: k, State: st, Path: filepath.Join(dir, name)})
		if absent(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}
