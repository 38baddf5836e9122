package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const testTimeout = 30 * time.Second

// fataler is what testing and rapid have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func ok(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func fails(t fataler, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T comparable](t fataler, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newSpool(t testing.TB) *Spool { return must(Open(filepath.Join(t.TempDir(), "spool"))) }

func key(id string) Key { return Key{Queue: "q", ID: id, Created: time.Unix(1e9, 0).UTC()} }

// put leaves an unowned job, whose payload is its id, in a state.
func put(t fataler, s *Spool, k Key, st State) {
	t.Helper()
	j := must(s.Stage(k, []byte(k.ID)))
	defer j.Unlock()
	ok(t, j.Move(st, nil))
}

// flood drops n jobs into queue q, as links to one file so as to be quick.
func flood(t testing.TB, s *Spool, n int) {
	seed := filepath.Join(t.TempDir(), "seed")
	ok(t, os.WriteFile(seed, []byte("{}"), 0o600))
	for i := range n {
		ok(t, os.Link(seed, s.path(Ready, key(fmt.Sprintf("%06d", i)))))
	}
}

func watch(t testing.TB, s *Spool) *Watcher {
	w := must(s.Watch([]string{"q"}, nil))
	t.Cleanup(func() { ok(t, w.Close()) })
	return w
}

// next waits for a job as a worker does, so it fails if Changed stays silent.
func next(t fataler, w *Watcher) *Job {
	t.Helper()
	for {
		if j := must(w.Take(nil)); j != nil {
			return j
		}
		await(t, w.Changed())
	}
}

func await[T any](t fataler, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(testTimeout):
		t.Fatalf("nothing happened for %v", testTimeout)
	}
	return v
}

func depth(w *Watcher) int {
	n, _ := w.Backlog()
	return n
}

func ids(s *Spool, st State) string {
	var ids []string
	for _, e := range must(s.List(st)) {
		ids = append(ids, e.ID)
	}
	return fmt.Sprint(ids)
}
