package trial

import (
	"context"

	"evalctl/exec"
)

// Launcher runs the commands of a slot's trials, runners and scorers alike, one at a time.
// [exec.Supervisor] runs them directly on this machine, with the rights of this process.
// Every implementation must pass testLauncher, in launcher_test.go.
type Launcher interface {
	// Run returns when the command and all that it started are gone.
	//
	// Whatever the command does, failing to start included, is in the result. An error says nothing
	// about the command: it is ctx's if ctx ended, [exec.ErrLost] if the launcher lost control of the
	// command, or else the machine's. The launcher stays usable after any of them.
	Run(ctx context.Context, cmd exec.Command) (exec.Result, error)
	// Close releases what the launcher keeps between commands. A later Run takes it up again.
	Close() error
}
