package spoolq

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"evalctl/artifacts/atomicfile"
	"evalctl/jobs/internal/queue"
	"evalctl/jobs/internal/statedir"
)

// Free space below these is failing, or worth a warning.
const (
	diskFailing = 16 << 20
	diskWarning = 1 << 30
)

// Checks examine the state directory's permissions, disk and file system.
func (b Backend) Checks(o queue.DoctorOptions) []queue.Check {
	d := doctor{backend: b, options: o, dir: nearestDir(b.Dir)}
	return []queue.Check{
		{Component: "permissions", Run: d.checkPermissions},
		{Component: "disk", Run: d.checkDisk},
		{Component: "filesystem", Run: d.checkFilesystem},
	}
}

type doctor struct {
	backend Backend
	options queue.DoctorOptions
	dir     string // the state directory, or where it would be made
}

// nearestDir is dir, or the closest of its parents that exists.
func nearestDir(dir string) string {
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func (d doctor) checkPermissions(_ context.Context, found *queue.Findings) error {
	info, err := os.Stat(d.dir)
	if err != nil {
		return err
	}
	if _, err := d.backend.findSpool(); err != nil && !errors.Is(err, errNoSpool) {
		return err
	}
	mode := info.Mode().Perm()
	stateDir := d.backend.Dir
	states, _ := filepath.Glob(filepath.Join(statedir.Spool(stateDir), "*"))
	queues, _ := filepath.Glob(filepath.Join(statedir.Spool(stateDir), "ready", "*"))
	for _, dir := range slices.Concat([]string{d.dir, statedir.Runs(stateDir)}, states, queues) {
		d.checkDir(dir, mode&0o022 == 0o020, found)
	}
	if !found.Empty() {
		return nil
	}
	switch {
	case d.dir != stateDir:
		found.Add(queue.HealthOK, "", "%s does not exist yet, and can be made", stateDir)
	case mode&0o020 != 0:
		found.Add(queue.HealthOK, "", "%s is writable by its group, whose members can run code as the worker", d.dir)
	default:
		found.Add(queue.HealthOK, "", "%s is writable by its owner only", d.dir)
	}
	return nil
}

func (d doctor) checkDir(dir string, shared bool, found *queue.Findings) {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return
	}
	switch {
	case unix.Access(dir, unix.W_OK|unix.X_OK) != nil:
		found.Add(queue.HealthFailing, "join the directory's group and log in again, or name another --state-dir",
			"this user cannot write to %s", dir)
	case info.Mode()&0o002 != 0 && dir != d.dir:
		found.Add(queue.HealthFailing, "chmod o-w "+dir, "everyone can write to %s", dir)
	case shared && info.Mode()&0o070 != 0o070:
		found.Add(queue.HealthWarning, "chmod -R g+rwX "+d.backend.Dir,
			"the state directory is shared with its group, but %s is not", dir)
	}
}

func (d doctor) checkDisk(_ context.Context, found *queue.Findings) error {
	if err := checkFreeSpace("results", d.dir, found); err != nil {
		return err
	}
	return checkFreeSpace("workspaces", nearestDir(cmp.Or(d.options.WorkDir, os.TempDir())), found)
}

func checkFreeSpace(purpose, dir string, found *queue.Findings) error {
	free, err := atomicfile.FreeSpace(dir)
	if err != nil {
		return err
	}
	health, remedy := queue.HealthOK, ""
	if free < diskWarning {
		health = queue.HealthWarning
		remedy = "free some space, for instance with: evalctl jobs prune --older-than 30d"
	}
	if free < diskFailing {
		health = queue.HealthFailing
	}
	found.Add(health, remedy, "%.1f GiB free for %s in %s", float64(free)/(1<<30), purpose, dir)
	return nil
}

// filesystemKind says how fit a file system is for a state directory.
type filesystemKind int

const (
	localDisk filesystemKind = iota
	networked
	inMemory
)

func (d doctor) checkFilesystem(_ context.Context, found *queue.Findings) error {
	const remedy = "keep the state directory on a local disk; to use several machines, use a fleet"
	var st unix.Statfs_t
	if err := unix.Statfs(d.dir, &st); err != nil {
		return err
	}
	name, kind := classify(&st)
	switch {
	case !d.options.Fast && !locksWork(d.dir):
		found.Add(queue.HealthFailing, remedy,
			"locks do not work in %s, so a live worker cannot be told from a dead one", d.dir)
	case kind == networked:
		found.Add(queue.HealthWarning, remedy,
			"%s is on %s, where file events are missed and locks may not reach other machines", d.dir, name)
	case kind == inMemory:
		found.Add(queue.HealthWarning, remedy, "%s is on %s, which keeps nothing through a restart", d.dir, name)
	default:
		found.Add(queue.HealthOK, "", "%s is on a local disk", d.dir)
	}
	return nil
}

func locksWork(dir string) bool {
	probe, lock, err := atomicfile.Perm{}.LockedDir(dir, atomicfile.TempPrefix)
	if probe == "" {
		return true // that we cannot write is for the other components to say
	}
	defer func() { _ = os.Remove(probe) }()
	defer lock.Unlock()
	return err == nil && atomicfile.Locked(probe)
}
