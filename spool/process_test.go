package spool

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const sharedGroup = 61000

// TestMain lets the test binary play another process: SPOOL_ROLE=role BINARY DIR.
func TestMain(m *testing.M) {
	role := os.Getenv("SPOOL_ROLE")
	if role == "" {
		os.Exit(m.Run())
	}
	var t child
	if uid := map[string]int{"producer": 61001, "consumer": 61002}[role]; uid != 0 {
		ok(t, syscall.Setgroups([]int{sharedGroup}))
		ok(t, syscall.Setgid(uid))
		ok(t, syscall.Setuid(uid))
		syscall.Umask(0o077)
	}
	map[string]func(child, *Spool){
		"owner": child.own, "claimer": child.claim, "full": child.fillDisk,
		"producer": child.produce, "consumer": child.consume,
	}[role](t, must(Open(os.Args[1])))
}

type child struct{}

func (child) Helper()                           {}
func (child) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func as(t *testing.T, role, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), dir)
	cmd.Env = append(os.Environ(), "SPOOL_ROLE="+role, "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	return cmd
}

func (t child) own(s *Spool) {
	defer must(s.Register("doomed", []byte("doomed"))).Close()
	defer must(s.newTempFile(nil)).lock.Unlock()
	defer must(s.Stage(key("staged"), nil)).Unlock()
	j := next(t, must(s.Watch([]string{"q"}, nil)))
	defer j.Unlock()
	ok(t, j.Move(Active, nil))
	fmt.Println("claimed")
	must(io.ReadAll(os.Stdin))
}

func TestKilledOwner(t *testing.T) {
	s := newSpool(t)
	put(t, s, key("a"), Ready)
	cmd := as(t, "owner", s.root)
	defer must(cmd.StdinPipe()).Close()
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	ok(t, cmd.Start())
	must(out.ReadString('\n'))

	e := must(s.Find(key("a")))
	equal(t, e.State == Active && e.Owned && must(s.List(Staged))[0].Owned, true)
	_, err := s.Lock(e)
	fails(t, err, ErrBusy)
	_, err = s.Register("doomed", nil)
	fails(t, err, ErrBusy)
	equal(t, fmt.Sprintf("%s", must(s.Workers())), "[doomed]")
	equal(t, len(must(os.ReadDir(s.dir(Staged, "")))), 2)

	ok(t, cmd.Process.Kill())
	_ = cmd.Wait()
	equal(t, must(s.Find(key("a"))).Owned || must(s.List(Staged))[0].Owned, false)
	equal(t, len(must(s.Workers())), 0)
	j := must(s.Lock(e))
	defer j.Unlock()
	ok(t, j.Move(Ready, nil))
	_, err = s.Lock(e)
	fails(t, err, os.ErrNotExist)

	ok(t, must(s.Register("heir", nil)).Close())
	equal(t, len(must(os.ReadDir(s.workersDir()))), 0)
	equal(t, len(must(os.ReadDir(s.dir(Staged, "")))), 1)
}

// claim serves the queue from three goroutines until it is empty, printing each id.
func (t child) claim(s *Spool) {
	w := must(s.Watch([]string{"q"}, nil))
	fmt.Println("watching")
	must(io.ReadAll(os.Stdin))
	var slots sync.WaitGroup
	for range 3 {
		slots.Go(func() {
			for depth(w) > 0 {
				if j := must(w.Take(nil)); j != nil {
					ok(t, j.Move(Active, nil))
					fmt.Println(j.ID)
					ok(t, j.Move(Done, nil))
					j.Unlock()
				}
			}
		})
	}
	slots.Wait()
}

func TestClaimersGetEachJobOnce(t *testing.T) {
	const n = 600
	s := newSpool(t)
	ok(t, s.ensure(s.dir(Ready, "q")))
	for i := range n {
		ok(t, os.WriteFile(s.path(Ready, key(fmt.Sprint(i))), []byte("{}"), 0o600))
	}
	var cmds []*exec.Cmd
	var gates []io.Closer
	var outs []io.Reader
	for range 4 {
		cmd := as(t, "claimer", s.root)
		gate, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
		ok(t, cmd.Start())
		must(out.ReadString('\n'))
		cmds, gates, outs = append(cmds, cmd), append(gates, gate), append(outs, out)
	}
	for _, gate := range gates {
		ok(t, gate.Close())
	}
	claimed := strings.Fields(string(must(io.ReadAll(io.MultiReader(outs...)))))
	for _, cmd := range cmds {
		ok(t, cmd.Wait())
	}
	slices.Sort(claimed)
	equal(t, len(claimed), n)
	equal(t, len(slices.Compact(claimed)), n)
	equal(t, len(must(s.List(Done))), n)
}

// fillDisk stands in for a full disk with a file size limit of zero.
func (t child) fillDisk(s *Spool) {
	var limit syscall.Rlimit
	ok(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	ok(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: limit.Max}))
	j := must(s.Lock(must(s.Find(key("a")))))
	fails(t, j.Replace([]byte("new")), syscall.EFBIG)
	ok(t, j.Move(Dead, []byte("no room for this")))
	ok(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
}

func TestJobMovesWhenNothingCanBeWritten(t *testing.T) {
	s := newSpool(t)
	put(t, s, key("a"), Active)
	ok(t, as(t, "full", s.root).Run())
	equal(t, string(must(os.ReadFile(s.path(Dead, key("a"))))), "a")
	equal(t, len(must(s.Find(key("a"))).Reason), 0)
	equal(t, len(must(os.ReadDir(s.dir(Staged, "")))), 0)
}

func (t child) produce(s *Spool) {
	put(t, s, key("a"), Ready)
	put(t, s, key("leftover"), Staged)
	j := must(s.Stage(key("b"), nil))
	ok(t, j.Move(Canceled, []byte("mistake")))
	ok(t, os.WriteFile(s.path(Ready, key("0-private")), []byte("{}"), 0o600))
	must(s.Register("first", nil))
}

func (t child) consume(s *Spool) {
	defer must(s.Register("first", nil)).Close()
	j := next(t, must(s.Watch([]string{"q"}, nil)))
	equal(t, string(must(j.Payload())), "a")
	ok(t, j.Move(Active, nil))
	ok(t, j.Replace([]byte("new")))
	ok(t, j.Move(Done, nil))
	put(t, s, key("leftover"), Done)
	e := must(s.Find(key("b")))
	equal(t, string(e.Reason), "mistake")
	ok(t, must(s.Lock(e)).Move(Ready, nil))
	e = must(s.Find(key("0-private")))
	equal(t, strings.Contains(string(e.Reason), "may not read"), true)
	ok(t, must(s.Lock(e)).Remove())
}

func TestUsersOfOneGroup(t *testing.T) {
	if os.Geteuid() != 0 {
		if os.Getenv("CI") == "true" {
			t.Fatal("acting as two users needs root")
		}
		t.Skip("acting as two users needs root")
	}
	for _, mode := range []os.FileMode{0o770, 0o770 | os.ModeSetgid} {
		parent := must(os.MkdirTemp("/tmp", "spool")) // t.TempDir may be closed to other users
		t.Cleanup(func() { ok(t, os.RemoveAll(parent)) })
		ok(t, os.Chown(parent, 0, sharedGroup))
		ok(t, os.Chmod(parent, mode))
		dir := filepath.Join(parent, "spool")
		ok(t, as(t, "producer", dir).Run())
		ok(t, as(t, "consumer", dir).Run())
		s := must(Open(dir))
		equal(t, ids(s, Ready)+ids(s, Done)+ids(s, Dead), "[b][a leftover][]")
	}
}
