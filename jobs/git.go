package jobs

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"evalctl/artifacts/atomicfile"
)

// gitCommit is the commit checked out around the working directory, or "". It reads git's files
// because executing git would cost more than the rest of an enqueue.
func gitCommit() string {
	dir, err := os.Getwd()
	if err != nil {
		return ""
	}
	for !isCheckout(dir) {
		if dir == "/" {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	commit := headOf(dir)
	if _, err := hex.DecodeString(commit); err != nil {
		return ""
	}
	return commit
}

func isCheckout(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func headOf(checkout string) string {
	// In a linked work tree or a submodule, .git is a file that names the directory.
	gitDir := filepath.Join(checkout, ".git")
	if named, ok := strings.CutPrefix(readTrimmed(gitDir), "gitdir: "); ok {
		gitDir = resolve(checkout, named)
	}
	head := readTrimmed(filepath.Join(gitDir, "HEAD"))
	ref, onBranch := strings.CutPrefix(head, "ref: ")
	if !onBranch {
		return head
	}
	common := resolve(gitDir, readTrimmed(filepath.Join(gitDir, "commondir")))
	if commit := readTrimmed(filepath.Join(common, ref)); commit != "" {
		return commit
	}
	for line := range strings.SplitSeq(readTrimmed(filepath.Join(common, "packed-refs")), "\n") {
		if commit, ok := strings.CutSuffix(line, " "+ref); ok {
			return commit
		}
	}
	return ""
}

func readTrimmed(path string) string {
	data, _ := atomicfile.ReadFile(path, 64<<20)
	return strings.TrimSpace(string(data))
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
