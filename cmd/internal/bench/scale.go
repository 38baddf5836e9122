//go:build bench

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"evalctl/jobs"
)

func manyCases(b *bench) {
	var peak int64
	perTrial := func(cases int) func() time.Duration {
		suite := b.suite(fmt.Sprint("suite", cases), "echo ok", cases)
		return func() time.Duration {
			resetPeakMemory()
			state := b.fresh()
			run := b.run("evalctl", "run", suite, "--jobs", "2", "--state-dir", state)
			report := b.run("evalctl", "report", "latest", "--json", "--fail-on-fail", "--state-dir", state)
			peak = max(peak, run.peak, report.peak)
			return (run.wall + report.wall) / time.Duration(cases)
		}
	}
	t := inTurn(1, perTrial(10_000), perTrial(100_000))
	ratio("time per trial at 100,000 cases, `report` included, against 10,000", t[1], t[0], 1.3)
	memory("peak memory of those", peak, 256)
}

func manyJobs(b *bench) {
	suite := b.suite("suite", "echo ok", 1)
	perJob := func(count int) func() time.Duration {
		store := jobs.Store{Dir: b.fresh()}
		var producers errgroup.Group
		producers.SetLimit(16)
		for range count {
			producers.Go(func() error {
				_, err := store.Enqueue(jobs.Request{Suite: suite, Consent: "benchmark"}, jobs.Placement{})
				return err
			})
		}
		check(producers.Wait())
		return func() time.Duration {
			took := b.run("evalctl-worker", "--drain", "--slots", "2", "--state-dir", store.Dir)
			if done := len(must(os.ReadDir(filepath.Join(store.Dir, "spool/done")))); done != count {
				log.Fatalf("%d of %d jobs are done", done, count)
			}
			return took.wall / time.Duration(count)
		}
	}
	t := inTurn(1, perJob(2_000), perJob(20_000))
	ratio("time per job with 20,000 queued, against 2,000", t[1], t[0], 1.3)
}

func flood(b *bench) {
	suite := b.suite("suite", "yes ok | head -c 1073741824", 1)
	resetPeakMemory()
	memory("peak memory with a runner that prints 1 GiB", b.run("evalctl", "run", suite, "--fail-on-fail", "--state-dir", b.fresh()).peak, 64)
}

func manySlots(b *bench) {
	const slots = 200
	suite := b.suite("suite", "sleep 1; echo ok", 1000)
	var held int64
	t := inTurn(min(b.rounds, 3), func() time.Duration {
		run := b.start(b.command("evalctl", "run", suite, "--jobs", fmt.Sprint(slots), "--fail-on-fail", "--state-dir", b.fresh()))
		time.Sleep(3500 * time.Millisecond)
		held = max(held, memoryWithChildren(run.Process.Pid))
		return b.finish(run).wall
	})
	ratio("1,000 trials of `sleep 1` on 200 slots, against the ideal", t[0], 5*time.Second, 1.5)
	memory("memory for each of those slots", held/slots, 0)
}

// memoryWithChildren sums the proportional set sizes of a process and its direct children, which
// for evalctl are the slots' supervisors and not the runners.
func memoryWithChildren(pid int) (bytes int64) {
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		if dir == fmt.Sprint("/proc/", pid) || procNumber(dir+"/status", "PPid:") == int64(pid) {
			bytes += procNumber(dir+"/smaps_rollup", "\nPss:") << 10
		}
	}
	return bytes
}

func idle(b *bench) {
	pid, stop := b.worker(b.fresh())
	defer stop()
	time.Sleep(time.Second)
	before := cpuTime(pid)
	time.Sleep(time.Minute)
	used := cpuTime(pid) - before
	row("an idle worker for a minute, as a share of one core", brief(used), "60 s", 100*used.Minutes(), 0.1, "%")
}

// cpuTime uses the scheduler's count of nanoseconds, since clock ticks are too coarse.
func cpuTime(pid int) (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		total += time.Duration(procNumber(path, ""))
	}
	return total
}
