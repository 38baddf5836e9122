package engine

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"evalctl/artifacts/atomicfile"
	"evalctl/jobs/internal/event"
)

const metricsPeriod = 2 * time.Second

// exportMetrics keeps the metrics file current until stop is called.
func (w *Worker) exportMetrics(queue Queue) (stop func(), err error) {
	written := w.metrics(queue)
	if err := writeMetrics(w.MetricsFile, written); err != nil {
		return nil, err
	}
	update := func() {
		if now := w.metrics(queue); !bytes.Equal(now, written) {
			if err := writeMetrics(w.MetricsFile, now); err != nil {
				w.Log.Failure(event.WorkerWarning, err).Send()
				return
			}
			written = now
		}
	}
	stopUpdates := Every(metricsPeriod, update)
	return func() {
		stopUpdates()
		update()
	}, nil
}

// metrics is the worker's state in the Prometheus text format.
func (w *Worker) metrics(queue Queue) []byte {
	var b bytes.Buffer
	describe := func(name, kind, help string) string {
		fmt.Fprintf(&b, "# HELP evalctl_%s %s\n# TYPE evalctl_%[1]s %[3]s\n", name, help, kind)
		return "evalctl_" + name
	}
	gauge := func(name, help string, value int64) { fmt.Fprintln(&b, describe(name, "gauge", help), value) }

	depth, oldest := queue.Backlog()
	var waited time.Duration
	if !oldest.IsZero() {
		waited = time.Since(oldest)
	}
	busy, finished := w.Stats()
	gauge("queue_depth", "Work that is due and waits in this worker's queues.", int64(depth))
	gauge("queue_oldest_wait_seconds", "How long the oldest of it has waited.", int64(waited.Seconds()))
	gauge("slots", "Slots of this worker.", int64(w.Slots))
	gauge("slots_busy", "Slots that are executing a trial.", int64(busy))
	var paused int64
	if !w.HasSpace() {
		paused = 1
	}
	gauge("worker_paused", "1 while this worker starts no trials for lack of disk space.", paused)
	gauge("worker_start_time_seconds", "When this worker started, in Unix time.", w.Started.Unix())
	trials := describe("trials_total", "counter", "Trials that this worker finished.")
	fmt.Fprintf(&b, "%s{status=\"pass\"} %d\n%[1]s{status=\"fail\"} %[3]d\n%[1]s{status=\"error\"} %[4]d\n",
		trials, finished.Pass, finished.Fail, finished.Error)
	return b.Bytes()
}

// writeMetrics replaces the file by rename, but spares the disk a sync every few seconds.
func writeMetrics(path string, data []byte) error {
	tmp := atomicfile.TempName(filepath.Dir(path))
	// The collector is another user.
	err := atomicfile.Perm{}.WriteNew(tmp, data)
	if err == nil {
		err = os.Chmod(tmp, 0o644)
	}
	if err == nil {
		err = os.Rename(tmp, path)
	}
	if err != nil {
		_ = os.Remove(tmp)
	}
	return err
}
