package main_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestLogsFollowPrintsAnEnvelopeOnSignal(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.suite("s", "echo ok", 1)
	p.enqueueAs("s")
	const log = "evals/runs/s/events.jsonl"
	p.write(log, "")
	waitUntilOpened := watchOpen(t, p.path(log))

	logs := p.start("evalctl", "logs", "s", "--follow", "--json")
	waitUntilOpened() // the verb installs its signal handler before it opens the log
	logs.signal(syscall.SIGTERM)
	logs.wantRefusal(4, "E_RUN_IN_FLIGHT")
}

// watchOpen returns a function that waits until some process has opened the file.
func watchOpen(t *testing.T, path string) (wait func()) {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	orFatal(t, err)
	events := os.NewFile(uintptr(fd), "inotify")
	t.Cleanup(func() { events.Close() })
	_, err = unix.InotifyAddWatch(fd, path, unix.IN_OPEN)
	orFatal(t, err)
	return func() {
		t.Helper()
		orFatal(t, events.SetReadDeadline(time.Now().Add(testTimeout)))
		_, err := events.Read(make([]byte, unix.SizeofInotifyEvent))
		orFatal(t, err)
	}
}
