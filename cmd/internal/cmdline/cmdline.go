// Package cmdline is what the two commands share: flags, errors, the version, and signals.
package cmdline

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"golang.org/x/term"
)

// Version is the release.
const Version = "0.1.0"

// commit is set by the linker in a release. A build in a git checkout knows it anyway.
var commit string

// Commit is the commit that this binary was built from, or "unknown".
func Commit() string {
	if commit != "" {
		return commit
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value[:min(12, len(setting.Value))]
			}
		}
	}
	return "unknown"
}

// VersionLine is what --version prints.
func VersionLine(program string) string {
	return program + " " + Version + " (commit " + Commit() + ")"
}

// IsTerminal reports whether a person is reading f as it is written.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// WantsColor reports whether to write colours to f.
func WantsColor(f *os.File) bool { return os.Getenv("NO_COLOR") == "" && IsTerminal(f) }

// Signals returns a context that ends at the first signal to stop, and a channel that is closed at
// the second. A third ends the process. From here on, a reader that goes away cannot end it.
func Signals() (context.Context, <-chan struct{}) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	first, stop := context.WithCancel(context.Background())
	second := make(chan struct{})
	go func() {
		<-signals
		stop()
		<-signals
		close(second)
		signal.Stop(signals)
	}()
	return first, second
}

// SpareProcs suits the runtime to executing trials, which is mostly making system calls. With no
// processor idle it moves one to another thread during each slow call, at a tenth of our overhead.
func SpareProcs() { runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2) }
