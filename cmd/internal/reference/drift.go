package reference

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// WorkerHeading starts the worker's part of the command reference, which is the last. Only a
// program's own tests can reach its flags, so each program's tests keep its part.
const WorkerHeading = "## evalctl-worker\n"

// Keep fails unless the file at path is what generate makes of it. With EVALCTL_UPDATE_DOCS=1,
// which make docs sets, it rewrites the file instead.
func Keep(path string, generate func(old string) string) error {
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := strings.TrimRight(generate(string(old)), "\n") + "\n"
	switch {
	case text == string(old):
		return nil
	case os.Getenv("EVALCTL_UPDATE_DOCS") == "1":
		return os.WriteFile(path, []byte(text), 0o644)
	}
	return fmt.Errorf("%s differs from what the code generates; run: make docs", path)
}
