package exec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// LookPath returns the absolute path of the program that [Supervisor.Run]
// would start for name, given a command's Dir and Env.
//
// A name with a slash is a path. Any other is looked for in env's PATH, or in
// /usr/local/bin, /usr/bin and /bin if env has none. Relative paths, those in
// PATH too, start at dir.
func LookPath(name, dir string, env []string) (string, error) {
	if name == "" {
		return "", errors.New("the program's name is empty")
	}
	dir, err := absolute(dir)
	if err != nil {
		return "", err
	}
	if !strings.Contains(name, "/") {
		return search(name, dir, searchPath(env))
	}
	path := resolve(dir, name)
	if err := executable(path); err != nil {
		return "", err
	}
	return path, nil
}

func search(name, dir, list string) (string, error) {
	var denied error
	for entry := range strings.SplitSeq(list, ":") {
		path := resolve(resolve(dir, entry), name)
		err := executable(path)
		if err == nil {
			return path, nil
		}
		if denied == nil && errors.Is(err, errNotExecutable) {
			denied = err
		}
	}
	if denied != nil {
		return "", denied
	}
	return "", fmt.Errorf("%q not found in PATH (%s); install it or give its full path", name, list)
}

func searchPath(env []string) string {
	for _, entry := range slices.Backward(env) {
		if list, ok := strings.CutPrefix(entry, "PATH="); ok {
			return list
		}
	}
	return defaultPath
}

var errNotExecutable = errors.New("permission denied; make it executable with chmod +x")

func executable(path string) error {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	switch {
	case err != nil:
	case st.Mode&unix.S_IFMT == unix.S_IFDIR:
		err = syscall.EISDIR
	case unix.Access(path, unix.X_OK) != nil:
		err = errNotExecutable
	default:
		return nil
	}
	return &os.PathError{Op: "run", Path: path, Err: err}
}

// absolute resolves path against the caller's working directory, which the
// supervisor does not share.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	wd, err := syscall.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the current directory: %w", err)
	}
	return resolve(wd, path), nil
}

// resolve returns what path means to a process in dir. It leaves ".." to the
// kernel, since removing it changes the meaning after a symbolic link.
func resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	if strings.Contains(path, "..") {
		return path
	}
	return filepath.Clean(path)
}
