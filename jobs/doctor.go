package jobs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"evalctl/artifacts/atomicfile"
	"evalctl/artifacts/diag"
	"evalctl/spool"
)

// Health grades a [Diagnosis].
type Health string

// The grades.
const (
	HealthOK      Health = "ok"
	HealthWarning Health = "warning"
	HealthFailing Health = "failing"
)

// Diagnosis is one thing that was found of a component.
type Diagnosis struct {
	Component string `json:"component"`
	Health    Health `json:"health"`
	Message   string `json:"message"`
	Remedy    string `json:"remedy,omitempty"`
}

// DoctorOptions choose what to examine.
type DoctorOptions struct {
	Component string // empty is all
	// Fast leaves out the test of locks, which writes to the state directory.
	Fast bool
	// WorkDir is where trials would be executed. Empty is the system's temporary directory.
	WorkDir string
}

const (
	diskFailing = 16 << 20
	diskWarning = 1 << 30
	// maxListed bounds the diagnoses of one component.
	maxListed = 10
)

// Doctor examines the state directory's permissions, disk, filesystem, workers and dead-jobs.
func (s Store) Doctor(o DoctorOptions) ([]Diagnosis, error) {
	d := &doctor{store: s, options: o, dir: nearestDir(s.Dir)}
	var names []string
	for _, exam := range []struct {
		name string
		run  func() error
	}{{"permissions", d.permissions}, {"disk", d.disk}, {"filesystem", d.filesystem}, {"workers", d.workers}, {"dead-jobs", d.deadJobs}} {
		names = append(names, exam.name)
		if d.component = exam.name; o.Component != "" && o.Component != exam.name {
			continue
		}
		if e := diag.First(exam.run()); e != nil && e.Code == diag.Storage {
			d.note(HealthFailing, "give this user access to "+s.Dir+", or name another --state-dir", "%s", e.Message)
		} else if e != nil {
			d.note(HealthFailing, e.Hint, "%s", e.Message)
		}
	}
	if o.Component != "" && !slices.Contains(names, o.Component) {
		return nil, diag.UnknownComponent.Errorf("doctor has no component %q", o.Component).Among(o.Component, names)
	}
	return d.found, nil
}

type doctor struct {
	store     Store
	options   DoctorOptions
	dir       string // the state directory, or where it would be made
	component string
	found     []Diagnosis
}

func nearestDir(dir string) string {
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

func (d *doctor) note(health Health, remedy, format string, args ...any) {
	d.found = append(d.found, Diagnosis{d.component, health, fmt.Sprintf(format, args...), remedy})
}

func (d *doctor) permissions() error {
	info, err := os.Stat(d.dir)
	if err != nil {
		return err
	}
	if _, err := d.store.existingSpool(); err != nil {
		return err
	}
	before, mode := len(d.found), info.Mode().Perm()
	inner, _ := filepath.Glob(filepath.Join(d.store.spoolDir(), "*"))
	queues, _ := filepath.Glob(filepath.Join(d.store.spoolDir(), "ready", "*"))
	for _, dir := range slices.Concat([]string{d.dir, d.store.runs()}, inner, queues) {
		d.checkDir(dir, mode&0o022 == 0o020)
	}
	switch {
	case len(d.found) > before:
	case d.dir != d.store.Dir:
		d.note(HealthOK, "", "%s does not exist yet, and can be made", d.store.Dir)
	case mode&0o020 != 0:
		d.note(HealthOK, "", "%s is writable by its group, whose members can run code as the worker", d.dir)
	default:
		d.note(HealthOK, "", "%s is writable by its owner only", d.dir)
	}
	return nil
}

func (d *doctor) checkDir(dir string, shared bool) {
	info, err := os.Stat(dir)
	switch {
	case err != nil || !info.IsDir():
	case unix.Access(dir, unix.W_OK|unix.X_OK) != nil:
		d.note(HealthFailing, "join the directory's group and log in again, or name another --state-dir", "this user cannot write to %s", dir)
	case info.Mode()&0o002 != 0 && dir != d.dir:
		d.note(HealthFailing, "chmod o-w "+dir, "everyone can write to %s", dir)
	case shared && info.Mode()&0o070 != 0o070:
		d.note(HealthWarning, "chmod -R g+rwX "+d.store.Dir, "the state directory is shared with its group, but %s is not", dir)
	}
}

func (d *doctor) disk() error {
	workDir := d.options.WorkDir
	if workDir == "" {
		workDir = os.TempDir()
	}
	for _, place := range [][2]string{{"results in", d.dir}, {"workspaces in", nearestDir(workDir)}} {
		free, err := atomicfile.FreeSpace(place[1])
		if err != nil {
			return err
		}
		health, remedy := HealthOK, ""
		if free < diskWarning {
			health, remedy = HealthWarning, "free some space, for instance with: evalctl jobs prune --older-than 30d"
		}
		if free < diskFailing {
			health = HealthFailing
		}
		d.note(health, remedy, "%.1f GiB free for %s %s", float64(free)/(1<<30), place[0], place[1])
	}
	return nil
}

func (d *doctor) filesystem() error {
	const remedy = "keep the state directory on a local disk; to use several machines, use a fleet"
	var st unix.Statfs_t
	if err := unix.Statfs(d.dir, &st); err != nil {
		return err
	}
	switch name, kind := classify(&st); {
	case !d.options.Fast && !locksWork(d.dir):
		d.note(HealthFailing, remedy, "locks do not work in %s, so a live worker cannot be told from a dead one", d.dir)
	case kind == remote:
		d.note(HealthWarning, remedy, "%s is on %s, where file events are missed and locks may not reach other machines", d.dir, name)
	case kind == volatile:
		d.note(HealthWarning, remedy, "%s is on %s, which keeps nothing through a restart", d.dir, name)
	default:
		d.note(HealthOK, "", "%s is on a local disk", d.dir)
	}
	return nil
}

// The kinds of file system.
type storage int

const (
	local storage = iota
	remote
	volatile
)

func locksWork(dir string) bool {
	probe, lock, err := atomicfile.Perm{}.LockedDir(dir, atomicfile.TempPrefix)
	if probe == "" {
		return true // that we cannot write is for the other components to say
	}
	defer func() { _ = os.Remove(probe) }()
	defer lock.Unlock()
	return err == nil && atomicfile.Locked(probe)
}

func (d *doctor) workers() error {
	workers, err := d.store.Workers()
	if err != nil {
		return err
	}
	jobs, err := d.jobs(spool.Ready, spool.Active)
	var unserved []string
	for _, job := range jobs {
		if status := (Status{State: stateOf(job), Queue: job.Queue}); status.Unserved(workers) && !slices.Contains(unserved, job.Queue) {
			unserved = append(unserved, job.Queue)
			d.note(HealthWarning, fmt.Sprintf("evalctl-worker --state-dir %s --queue %s", d.store.Dir, job.Queue),
				"jobs wait in queue %s, which no live worker serves", job.Queue)
		}
	}
	if unserved == nil {
		d.note(HealthOK, "", "live workers: %d", len(workers))
	}
	return err
}

func (d *doctor) deadJobs() error {
	dead, err := d.jobs(spool.Dead)
	for _, job := range dead[:min(len(dead), maxListed)] {
		reason := reasonOf(job)
		d.note(HealthWarning, d.deadRemedy(job, reason), "%s is dead (%s): %s", job.ID, reason.Code, reason.Message)
	}
	if len(dead) > maxListed {
		d.note(HealthWarning, "evalctl jobs list --state dead", "%d more are dead", len(dead)-maxListed)
	} else if len(dead) == 0 && err == nil {
		d.note(HealthOK, "", "no dead jobs")
	}
	return err
}

func (d *doctor) deadRemedy(job spool.Entry, reason *diag.Error) string {
	switch {
	case !d.store.hasRun(job):
		return "it belongs to no run; look at it, then: rm -r -- '" + strings.ReplaceAll(job.Path, "'", `'\''`) + "'"
	case diag.Is(reason, diag.RunStopped, diag.SuiteChanged): // a bare retry would end the same way
		return "see what can be done: evalctl status " + job.ID
	}
	return "mend the cause, then: evalctl jobs retry " + job.ID + " --acknowledge-unsandboxed-runner"
}

func (d *doctor) jobs(states ...spool.State) ([]spool.Entry, error) {
	sp, err := d.store.existingSpool()
	var all []spool.Entry
	for i := 0; sp != nil && err == nil && i < len(states); i++ {
		var entries []spool.Entry
		entries, err = sp.List(states[i])
		all = append(all, entries...)
	}
	return all, err
}
