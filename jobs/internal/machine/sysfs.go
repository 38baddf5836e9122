package machine

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroupDirs lists the directories of a process's cgroup for one controller and of its ancestors,
// nearest first. Membership is the text of /proc/self/cgroup. A container may see only its own
// cgroup, as the root, so not all of them need exist.
func cgroupDirs(root, membership, controller string) []string {
	var mount, group string
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		if slices.Contains(strings.Split(fields[1], ","), controller) {
			mount, group = path.Join(root, fields[1]), fields[2] // version 1
			break
		}
		if fields[1] == "" {
			mount, group = root, fields[2] // version 2
		}
	}
	if mount == "" {
		return nil
	}
	var dirs []string
	for group = path.Join("/", group); group != "/"; group = path.Dir(group) {
		dirs = append(dirs, mount+group)
	}
	return append(dirs, mount)
}

// readNumber reads the number in the line of a file that starts with key. With no key, the file is
// just a number. It is false for "max", which is how cgroups say that there is no limit.
func readNumber(file, key string) (int64, bool) {
	if key != "" {
		key += " "
	}
	return numberAfter("\n"+readSmall(file), "\n"+key)
}

// numberAfter reads the digits that follow the first marker in text.
func numberAfter(text, marker string) (int64, bool) {
	_, rest, _ := strings.Cut(text, marker)
	digits := strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789"))
	n, err := strconv.ParseInt(digits, 10, 64)
	return n, err == nil
}

// readSmall returns a file of /proc or /sys, or "". It takes half the system calls of
// os.ReadFile, which matters after every command.
func readSmall(file string) string {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = unix.Close(fd) }()
	var buf [8 << 10]byte
	n, _ := unix.Read(fd, buf[:])
	return string(buf[:max(n, 0)])
}
