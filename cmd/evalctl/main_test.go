// These tests run the two built binaries, as a user would.
package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// buildRoot is set once, before any test runs.
var buildRoot string

func TestMain(m *testing.M) {
	var err error
	buildRoot, err = os.MkdirTemp("", "evalctl-test-")
	if err == nil {
		err = os.Chmod(buildRoot, 0o755) // some tests run them as other users
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(buildRoot) }()
	m.Run()
}

var (
	buildPlain = sync.OnceValues(func() (string, error) { return build("plain") })
	buildRace  = sync.OnceValues(func() (string, error) { return build("race", "-race") })
)

func build(name string, flags ...string) (string, error) {
	dir := filepath.Join(buildRoot, name)
	args := slices.Concat([]string{"build", "-o", dir + "/"}, flags, []string{"evalctl/cmd/evalctl", "evalctl/cmd/evalctl-worker"})
	cmd := exec.Command("go", args...)
	if flags == nil {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return dir, nil
}

// binDir holds the binaries. They have the race detector if the tests do.
func binDir(t testing.TB) string {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return plainBinDir(t)
	}
	dir, err := buildRace()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// plainBinDir holds the binaries as they are shipped, for tests of memory and of many trials.
func plainBinDir(t testing.TB) string {
	t.Helper()
	dir, err := buildPlain()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// skipMissing skips a test that wants more than Go, make and sh. CI has everything, so there it fails.
func skipMissing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}

func needPrograms(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			skipMissing(t, name)
		}
	}
}

func needRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		skipMissing(t, "root")
	}
}
