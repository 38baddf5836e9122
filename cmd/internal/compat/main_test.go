//go:build compat

// Package compat checks that the working tree keeps the promises of a release: its Go names, its
// command lines and its stored files. Run it with make compat, which names the releases.
package compat

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// repoRoot is relative to this package, where go test runs.
const repoRoot = "../../.."

// version is a source tree, and the directory with the binaries built from it.
type version struct {
	name, src, bin string
}

// These are set once, before any test runs.
var (
	released, current version
	apicheck          string
)

func TestMain(m *testing.M) {
	log.SetFlags(0)
	if err := buildAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func buildAndRun(m *testing.M) error {
	commit := os.Getenv("EVALCTL_RELEASE")
	if commit == "" {
		return errors.New("EVALCTL_RELEASE names no commit; run make compat")
	}
	dir, err := os.MkdirTemp("", "evalctl-compat-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	released = version{name: "released", src: filepath.Join(dir, "src"), bin: filepath.Join(dir, "released")}
	current = version{name: "current", src: repoRoot, bin: filepath.Join(dir, "current")}
	if err := extract(commit, released.src); err != nil {
		return err
	}
	for _, v := range []version{released, current} {
		if _, err := run(v.src, "go", "build", "-o", v.bin+"/", "./cmd/evalctl", "./cmd/evalctl-worker"); err != nil {
			return fmt.Errorf("building the %s binaries: %w", v.name, err)
		}
	}
	apicheck = filepath.Join(dir, "apicheck")
	if _, err := run("apicheck", "go", "build", "-o", apicheck, "."); err != nil {
		return fmt.Errorf("building apicheck: %w", err)
	}
	m.Run()
	return nil
}

// extract writes the files of a commit to a new directory.
func extract(commit, dir string) error {
	archive := dir + ".tar"
	if _, err := run(repoRoot, "git", "archive", "--output", archive, commit); err != nil {
		return fmt.Errorf("cannot read release %s from git history; in a shallow clone, run git fetch --unshallow: %w",
			commit, err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	_, err := run(dir, "tar", "-xf", archive)
	return err
}

// run returns what a tool prints to stdout.
func run(dir, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
