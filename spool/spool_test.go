package spool

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestNames(t *testing.T) {
	now := time.Now()
	longest := Key{
		Queue: strings.Repeat("q", maxQueue), ID: strings.Repeat("i", maxID),
		Priority: math.MinInt32, Created: now, NotBefore: now.Add(time.Hour),
	}
	s := newSpool(t)
	for _, k := range []Key{longest, {Queue: "q", ID: "a.json"}, key("plain")} {
		j := must(s.Stage(k, nil))
		ok(t, j.Move(Dead, []byte("why")))
		k.Created = must(time.Parse(time.RFC3339Nano, k.Created.In(time.FixedZone("", 19800)).Format(time.RFC3339Nano)))
		equal(t, string(must(s.Find(k)).Reason), "why")
		listed := must(s.List(Dead))[0]
		equal(t, listed.compare(k), 0)
		equal(t, listed.NotBefore.Equal(k.NotBefore), true)
		ok(t, j.Remove())
		equal(t, len(must(os.ReadDir(s.dir(Dead, "")))), 0)
	}
	equal(t, key("a").name(), "a+q+p0+1000000000.000000000.json")
	for _, name := range []string{"a.json", "a+q+p00+1.000000000.json", "a+q+p0+1.0.json", "a++p0+1.000000000.json"} {
		equal(t, keyOf(name), Key{ID: name})
	}
}

func TestStageRefuses(t *testing.T) {
	s := newSpool(t)
	for _, k := range []Key{key(""), key("a+b"), key("a/b"), key(strings.Repeat("x", 129)), {ID: "a", Queue: ".."}} {
		if _, err := s.Stage(k, nil); err == nil {
			t.Errorf("staged %+v", k)
		}
	}
	if _, err := s.Stage(key("big"), make([]byte, maxPayload+1)); err == nil {
		t.Error("staged a payload that cannot be read back")
	}
	equal(t, len(must(os.ReadDir(s.dir(Staged, "")))), 0)
}

func TestStageReplacesOnlyALeftover(t *testing.T) {
	s := newSpool(t)
	first := must(s.Stage(key("a"), []byte("old")))
	_, err := s.Stage(key("a"), []byte("new"))
	fails(t, err, ErrBusy)
	_, err = s.Find(key("a"))
	fails(t, err, fs.ErrNotExist)
	first.Unlock()
	second := must(s.Stage(key("a"), []byte("new")))
	defer second.Unlock()
	equal(t, string(must(second.Payload())), "new")
	if first.Move(Ready, nil) == nil {
		t.Error("moved a job without its lock")
	}
}

func TestUnsafe(t *testing.T) {
	for _, name := range []string{"..", ".", "tmp", "ready", "active", "workers", "ready/q"} {
		t.Run(name, func(t *testing.T) {
			s := newSpool(t)
			w := watch(t, s)
			dir := filepath.Join(s.root, name)
			ok(t, os.Chmod(dir, 0o777))
			_, takeErr := w.Take(nil)
			_, stageErr := s.Stage(key("a"), nil)
			again, err := Open(s.root)
			if name == "ready/q" {
				_, err = again.Watch([]string{"q"}, nil)
			}
			for _, err := range []error{takeErr, stageErr, err} {
				fails(t, err, ErrUnsafe)
				equal(t, strings.Contains(err.Error(), dir+" "), true)
			}
			ok(t, os.Chmod(dir, 0o777|fs.ModeSticky))
			_, err = w.Take(nil)
			equal(t, err == nil, name == "..")
		})
	}
}

func TestIDTellsACopy(t *testing.T) {
	s, dir := newSpool(t), filepath.Join(t.TempDir(), "copy")
	ok(t, os.CopyFS(dir, os.DirFS(s.root)))
	equal(t, must(Open(s.root)).ID(), s.ID())
	equal(t, must(Open(dir)).ID() == s.ID(), false)
}

func TestFindFollowsAMovingJob(t *testing.T) {
	if testing.Short() {
		t.Skip("is a stress test")
	}
	t.Parallel()
	s := newSpool(t)
	j := must(s.Stage(key("a"), nil))
	defer j.Unlock()
	ok(t, j.Move(Ready, nil))
	done := make(chan struct{})
	var mover sync.WaitGroup
	defer mover.Wait()
	mover.Go(func() {
		defer close(done)
		for i := range 200 {
			err := j.Move([]State{Active, Ready, Active, Dead, Ready}[i%5], []byte("why"))
			if err == nil {
				err = j.Replace([]byte("again"))
			}
			if err != nil {
				t.Error(err)
			}
		}
	})
	for {
		select {
		case <-done:
			return
		default:
		}
		e, err := s.Find(key("a"))
		ok(t, err)
		if _, err := s.Lock(e); err == nil {
			t.Fatalf("locked an owned job in %s", e.State)
		}
	}
}

func TestFinishedJobPutBack(t *testing.T) {
	copyFile := func(from, to string) error { return os.WriteFile(to, must(os.ReadFile(from)), 0o600) }
	for _, putBack := range []func(from, to string) error{copyFile, os.Link} {
		s := newSpool(t)
		w := watch(t, s)
		put(t, s, key("a"), Done)
		ok(t, putBack(s.path(Done, key("a")), s.path(Ready, key("a"))))
		j := next(t, w)
		ok(t, j.Move(Active, nil))
		ok(t, j.Move(Done, nil))
		j.Unlock()
		equal(t, ids(s, Ready)+ids(s, Active)+ids(s, Done), "[][][a]")
	}
}

func TestMoveRemakesDirectories(t *testing.T) {
	s := newSpool(t)
	ok(t, os.RemoveAll(s.root))
	for _, st := range states()[1:] {
		put(t, s, key(string(st)), st)
		equal(t, must(s.Find(key(string(st)))).State, st)
	}
}
