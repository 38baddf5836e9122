package main_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// cgroup caps the binaries that a test starts in it, with all of their runners.
type cgroup struct {
	t *testing.T
	// dirs has a directory for each controller. With version 2 they are all the same.
	dirs map[string]string
	v2   bool
}

func newCgroup(t *testing.T, memoryMiB, processes int) cgroup {
	t.Helper()
	needRoot(t)
	c := cgroup{t: t, dirs: map[string]string{}, v2: pathExists("/sys/fs/cgroup/cgroup.controllers")}
	name := "evalctl-test-" + rand.Text()
	for _, controller := range []string{"memory", "pids", "freezer"} {
		dir := filepath.Join(c.parent(controller), name)
		if err := os.Mkdir(dir, 0o755); err != nil && !pathExists(dir) {
			skipMissing(t, "a cgroup of its own: "+err.Error())
		}
		c.dirs[controller] = dir
		t.Cleanup(func() {
			eventually(t, "the cgroup is empty", func() bool { return !pathExists(dir) || os.Remove(dir) == nil })
		})
	}
	c.set("pids", "pids.max", strconv.Itoa(processes))
	if c.v2 {
		c.set("memory", "memory.max", strconv.Itoa(memoryMiB<<20))
		_ = os.WriteFile(filepath.Join(c.dirs["memory"], "memory.swap.max"), []byte("0"), 0) // absent without swap
	} else {
		c.set("memory", "memory.limit_in_bytes", strconv.Itoa(memoryMiB<<20))
		c.set("memory", "memory.swappiness", "0")
	}
	return c
}

// parent is the test's own cgroup, whose limits then still hold. Version 2 allows no controllers
// below a cgroup that has processes.
func (c cgroup) parent(controller string) string {
	if c.v2 {
		return "/sys/fs/cgroup"
	}
	membership, _ := os.ReadFile("/proc/self/cgroup")
	_, own, _ := strings.Cut(string(membership), ":"+controller+":")
	own, _, _ = strings.Cut(own, "\n")
	return filepath.Join("/sys/fs/cgroup", controller, own)
}

func (c cgroup) set(controller, file, value string) {
	c.t.Helper()
	if err := os.WriteFile(filepath.Join(c.dirs[controller], file), []byte(value), 0); err != nil {
		skipMissing(c.t, "the cgroup controller "+controller+": "+err.Error())
	}
}

func (c cgroup) setFrozen(frozen bool) {
	c.t.Helper()
	file, values := "freezer.state", map[bool]string{true: "FROZEN", false: "THAWED"}
	if c.v2 {
		file, values = "cgroup.freeze", map[bool]string{true: "1", false: "0"}
	}
	c.set("freezer", file, values[frozen])
}

// startInside starts a command in the cgroup.
func (c cgroup) startInside(inner *exec.Cmd) *process {
	c.t.Helper()
	var script strings.Builder
	for _, dir := range c.dirs {
		script.WriteString("echo $$ > " + dir + "/cgroup.procs && ")
	}
	cmd := exec.Command("sh", append([]string{"-c", script.String() + `exec "$@"`, "sh"}, inner.Args...)...)
	cmd.Dir, cmd.Env = inner.Dir, inner.Env
	return startProcess(c.t, cmd)
}
