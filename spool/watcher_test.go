package spool

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestDelayedAndBusyJobsLetOthersPass(t *testing.T) {
	s := newSpool(t)
	w := watch(t, s)
	far := key("a-far")
	far.NotBefore = time.Now().Add(time.Hour)
	put(t, s, far, Ready)
	busy := must(s.Stage(key("b-busy"), []byte("{}")))
	ok(t, busy.Move(Ready, nil))
	put(t, s, key("c-free"), Ready)
	ok(t, next(t, w).Remove())
	equal(t, ids(s, Ready), "[a-far b-busy]")
	n, oldest := w.Backlog()
	equal(t, n, 1)
	equal(t, oldest, busy.Created)

	busy.Unlock()
	ok(t, next(t, w).Remove())
	soon := key("soon")
	soon.NotBefore = time.Now().Add(100 * time.Millisecond)
	put(t, s, soon, Ready)
	ok(t, next(t, w).Remove())
	equal(t, time.Now().Before(soon.NotBefore), false)
	equal(t, ids(s, Ready), "[a-far]")
}

func TestRefuseAndSkip(t *testing.T) {
	s := newSpool(t)
	put(t, s, key("a"), Ready)
	put(t, s, key("b"), Ready)
	w := watch(t, s)
	equal(t, must(w.Take(func(k Key) bool { return k.ID != "a" })), nil)
	w.Skip(next(t, w))
	ok(t, w.Rescan())
	equal(t, depth(w), 1)
	ok(t, next(t, w).Remove())
	equal(t, must(w.Take(nil)), nil)

	other := next(t, watch(t, s))
	ok(t, other.Replace([]byte("rewritten")))
	other.Unlock()
	j := next(t, w)
	defer j.Unlock()
	equal(t, string(must(j.Payload())), "rewritten")
}

func TestJunkIsRejected(t *testing.T) {
	file := func(size int) func(string) error {
		return func(path string) error { return os.WriteFile(path, make([]byte, size), 0o600) }
	}
	fifo := func(path string) error { return syscall.Mkfifo(path, 0o600) }
	for _, c := range []struct {
		path, why string
		plant     func(path string) error
	}{
		{"q/pipe", "FIFO", fifo},
		{"q/" + key("a").name(), "FIFO", fifo},
		{"q/" + strings.Repeat("n", maxName), "FIFO", fifo},
		{"q/x.reason", "FIFO", fifo},
		{"q/link.json", "symbolic link", func(path string) error { return os.Symlink("nowhere", path) }},
		{"q/dir", "directory", func(path string) error { return os.Mkdir(path, 0o700) }},
		{"q/huge.json", "1 MiB", file(maxPayload + 1)},
		{"q/" + Key{Queue: "other", ID: "a"}.name(), "other", file(1)},
		{"stray.json", "directly in ready/", file(1)},
	} {
		t.Run(c.why, func(t *testing.T) {
			s, reports := newSpool(t), make(chan rejection, 9)
			w := must(s.Watch([]string{"q"}, func(name, why string) { reports <- rejection{name, why} }))
			defer func() { ok(t, w.Close()) }()
			name := filepath.Base(c.path)
			for range 2 { // the second finds its name taken
				ok(t, c.plant(filepath.Join(s.dir(Ready, ""), c.path)))
				equal(t, await(t, reports).name, name)
			}
			if k := keyOf(name); !k.foreign() {
				equal(t, must(s.Find(k)).State, Dead)
			}
			dead := must(s.List(Dead))
			equal(t, len(dead), 2)
			for _, e := range dead {
				equal(t, strings.Contains(string(e.Reason), c.why), true)
				ok(t, must(s.Lock(e)).Remove())
			}
			equal(t, len(must(os.ReadDir(s.dir(Dead, "")))), 0)
			put(t, s, key("good"), Ready)
			ok(t, next(t, w).Remove())
		})
	}
}

func TestForeignFilesComeFirst(t *testing.T) {
	s := newSpool(t)
	urgent := key("urgent")
	urgent.Priority = 9
	put(t, s, urgent, Ready)
	w := watch(t, s)
	for range 2 {
		ok(t, os.WriteFile(filepath.Join(s.dir(Ready, "q"), "notes.json"), []byte("{"), 0o600))
		ok(t, w.Rescan())
		j := next(t, w)
		equal(t, j.Key, Key{ID: "notes.json"})
		equal(t, string(must(j.Payload())), "{")
		ok(t, j.Move(Dead, []byte("truncated")))
		j.Unlock()
	}
	equal(t, ids(s, Dead), "[notes.json notes.json~1]")
}

func TestEmptyFileIsEventuallyOffered(t *testing.T) {
	s := newSpool(t)
	w := watch(t, s)
	ok(t, os.WriteFile(s.path(Ready, key("a")), nil, 0o600))
	j := next(t, w)
	defer j.Unlock()
	equal(t, time.Since(must(os.Stat(j.path)).ModTime()) >= copyTime, true)
}

func TestCopyOfARunningJobWaits(t *testing.T) {
	s := newSpool(t)
	running := must(s.Stage(key("a"), nil))
	ok(t, running.Move(Active, nil))
	put(t, s, key("a"), Ready)
	w := watch(t, s)
	equal(t, must(w.Take(nil)), nil)
	running.Unlock()
	j := next(t, w)
	defer j.Unlock()
	ok(t, j.Move(Active, nil))
}

func TestWatcherFollowsRecreatedDirectories(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for periodic rescans")
	}
	for _, name := range []string{"ready/q", "ready", "."} {
		for _, events := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := newSpool(t)
				w := watch(t, s)
				if !events {
					w = must(s.watch([]string{"q"}, nil, nil))
					defer func() { ok(t, w.Close()) }()
				}
				dir := filepath.Join(s.root, name)
				for _, remove := range []func(string) error{os.RemoveAll, func(dir string) error {
					return os.Rename(dir, filepath.Join(t.TempDir(), "old"))
				}} {
					put(t, s, key("gone"), Ready)
					ok(t, remove(dir))
					put(t, s, key("new"), Ready)
					j := next(t, w)
					equal(t, j.ID, "new")
					ok(t, j.Remove())
				}
			})
		}
	}
}

func TestWatcherSurvivesEventQueueOverflow(t *testing.T) {
	if testing.Short() {
		t.Skip("writes 20,000 jobs")
	}
	t.Parallel()
	const n = 20_000
	s := newSpool(t)
	w := watch(t, s)
	func() {
		w.mu.Lock() // a stalled watcher lets the kernel's event queue overflow
		defer w.unlock()
		flood(t, s, n)
	}()
	for depth(w) < n {
		await(t, w.Changed())
	}
	var got []string
	for range 100 {
		j := next(t, w)
		got = append(got, j.ID)
		ok(t, j.Move(Done, nil))
		j.Unlock()
	}
	equal(t, slices.IsSorted(got) && got[99] == "000099", true)
	ok(t, w.Rescan())
	equal(t, depth(w), n-100)
}

func TestUnchangedQueueIsNotListedAgain(t *testing.T) {
	s := newSpool(t)
	w := must(s.watch([]string{"q"}, nil, nil))
	ok(t, w.Close())
	backdate := func() { ok(t, os.Chtimes(s.dir(Ready, "q"), time.Time{}, time.Unix(1e9, 0))) }
	backdate()
	w.check()
	put(t, s, key("a"), Ready)
	backdate()
	w.check()
	equal(t, depth(w), 0)
	ok(t, w.Rescan())
	equal(t, depth(w), 1)
}
