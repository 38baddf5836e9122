package machine

import (
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// refreshInterval is how soon a change of limits, or a move to another cgroup, is noticed.
const refreshInterval = time.Second

// kernel reads Linux's accounts of the limits on this process and its descendants. Where a file is
// missing, as all are on macOS, nothing is ever short.
type kernel struct {
	refreshed    time.Time
	memoryKills  counter
	refusedForks counter

	memory    []string // the directories of this process's memory cgroup and of its ancestors
	pidLimits []pidLimit
	// systemTasks and userTasks are the most threads of the machine and of this user.
	systemTasks, userTasks int64
}

// pidLimit is a cgroup that limits its threads.
type pidLimit struct {
	dir   string
	limit int64
}

// counter is a number that only rises, added up over some files.
type counter struct {
	key   string
	files []string
	last  int64
}

func (c *counter) watch(key string, files []string) {
	if !slices.Equal(c.files, files) {
		*c = counter{key: key, files: files}
		c.rose()
	}
}

// rose reports whether the counter has risen since it was last read.
func (c *counter) rose() bool {
	var sum int64
	for _, file := range c.files {
		n, _ := readNumber(file, c.key)
		sum += n
	}
	rose := sum > c.last
	c.last = sum
	return rose
}

// refresh finds the limits again, unless it has just done so.
func (k *kernel) refresh() {
	if time.Since(k.refreshed) < refreshInterval {
		return
	}
	k.refreshed = time.Now()
	membership, _ := os.ReadFile("/proc/self/cgroup")
	k.findMemoryLimits(cgroupDirs(cgroupRoot, string(membership), "memory"))
	k.findProcessLimits(cgroupDirs(cgroupRoot, string(membership), "pids"))
}

func (k *kernel) findMemoryLimits(dirs []string) {
	k.memory = dirs
	// The nearest cgroup counts the fewest kills of other programs.
	var files []string
	for _, dir := range dirs {
		files = append(files, dir+"/memory.events", dir+"/memory.oom_control")
	}
	for _, file := range append(files, "/proc/vmstat") {
		if _, ok := readNumber(file, "oom_kill"); ok {
			k.memoryKills.watch("oom_kill", []string{file})
			return
		}
	}
}

func (k *kernel) findProcessLimits(dirs []string) {
	k.pidLimits = nil
	var events []string
	for i, dir := range dirs {
		limit, limited := readNumber(dir+"/pids.max", "")
		if limited {
			k.pidLimits = append(k.pidLimits, pidLimit{dir, limit})
		}
		// Depending on the kernel, a refusal is counted where the limit is or where the process is.
		if _, counts := readNumber(dir+"/pids.events", "max"); counts && (limited || i == 0) {
			events = append(events, dir+"/pids.events")
		}
	}
	k.refusedForks.watch("max", events)

	const reservedPIDs = 300
	k.systemTasks, k.userTasks = math.MaxInt64, math.MaxInt64
	for _, file := range []string{"/proc/sys/kernel/pid_max", "/proc/sys/kernel/threads-max"} {
		if limit, ok := readNumber(file, ""); ok {
			k.systemTasks = min(k.systemTasks, limit-reservedPIDs)
		}
	}
	var rlimit unix.Rlimit
	if os.Getuid() != 0 && unix.Getrlimit(unix.RLIMIT_NPROC, &rlimit) == nil { // It does not hold for root.
		k.userTasks = int64(min(rlimit.Cur, math.MaxInt64))
	}
}

// atProcessLimit reports whether not even a shell with one child could start.
func (k *kernel) atProcessLimit() bool { return k.freeTasks(2) < 2 }

// nearUncountedLimit reports whether a fork may have been refused by a limit whose refusals the
// kernel does not count. A command that was refused has freed its own processes when it is asked.
func (k *kernel) nearUncountedLimit() bool {
	margin := min(16, k.userTasks/4)
	return k.freeOfUncountedLimits(margin) < margin
}

// freeTasks is how many more threads can be made, or enough if there are more than that.
func (k *kernel) freeTasks(enough int64) int64 {
	free := k.freeOfUncountedLimits(enough)
	for _, cgroup := range k.pidLimits {
		used, _ := readNumber(cgroup.dir+"/pids.current", "")
		free = min(free, cgroup.limit-used)
	}
	return free
}

func (k *kernel) freeOfUncountedLimits(enough int64) int64 {
	all := countTasks()
	free := min(enough, k.systemTasks-all)
	// One user's threads take long to count, and are at most all.
	if k.userTasks-all < free {
		free = min(free, k.userTasks-countTasksOfUser())
	}
	return free
}

// countTasks reads a line such as "0.10 0.20 0.30 2/345 6789".
func countTasks() int64 {
	n, _ := numberAfter(readSmall("/proc/loadavg"), "/")
	return n
}

func countTasksOfUser() int64 {
	entries, _ := os.ReadDir("/proc")
	uid := uint32(os.Getuid())
	var tasks int64
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		var st unix.Stat_t
		if unix.Stat("/proc/"+entry.Name()+"/task", &st) == nil && st.Uid == uid {
			tasks += subdirectories(st.Nlink)
		}
	}
	return tasks
}

// subdirectories takes a directory's count of links, whose type depends on the architecture.
func subdirectories[T uint16 | uint32 | uint64](links T) int64 { return int64(links) - 2 }

// memoryHalfUsed reports whether processes and tmpfs files take half of a cgroup's limit. When no
// trial runs, that is somebody else's.
func (k *kernel) memoryHalfUsed() bool {
	for _, dir := range k.memory {
		limit, limited := readNumber(dir+"/memory.max", "")
		keys := []string{"anon", "shmem"}
		if !limited {
			limit, limited = readNumber(dir+"/memory.limit_in_bytes", "")
			keys = []string{"total_rss", "total_shmem"}
		}
		var used int64
		for _, key := range keys {
			n, _ := readNumber(dir+"/memory.stat", key)
			used += n
		}
		if limited && used > limit/2 {
			return true
		}
	}
	return false
}

// stalled adds up the time since boot in which some process waited for a CPU, or for memory.
func (k *kernel) stalled() time.Duration {
	cpu, _ := numberAfter(readSmall("/proc/pressure/cpu"), "total=")
	memory, _ := numberAfter(readSmall("/proc/pressure/memory"), "total=")
	return time.Duration(cpu+memory) * time.Microsecond
}
