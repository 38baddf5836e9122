package exec_test

import (
	"context"
	"fmt"
	"time"

	"evalctl/exec"
)

func Example() {
	var s exec.Supervisor
	defer func() { _ = s.Close() }()

	// The sleep holds stdout open, but is ended as soon as the shell exits.
	res, err := s.Run(context.Background(), exec.Command{
		Argv:    []string{"sh", "-c", "sleep 60 & printf 'first, middle, last'; exit 3"},
		Timeout: time.Minute,
		Head:    5,
		Tail:    4,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("exit %d: %s ... %s (%d bytes)\n", res.ExitCode, res.Stdout.Head, res.Stdout.Tail, res.Stdout.Size)
	// Output: exit 3: first ... last (19 bytes)
}
