package exec

import (
	"os"
	"syscall"
	"testing"
)

// BenchmarkSpawn sets Run beside the least that starting a command can cost.
func BenchmarkSpawn(b *testing.B) {
	c := Command{Argv: []string{"sh", "-c", "echo ok"}, Dir: "/", Timeout: forever, Head: 5 << 20, Tail: 1 << 20}
	b.Run("supervised", func(b *testing.B) {
		var s Supervisor
		defer func() { _ = s.Close() }()
		b.ReportAllocs()
		for b.Loop() {
			if res, err := s.Run(b.Context(), c); err != nil || res.Stdout.Size != 3 {
				b.Fatal(res, err)
			}
		}
	})
	b.Run("bare", func(b *testing.B) {
		null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
		if err != nil {
			b.Fatal(err)
		}
		defer null.Close()
		attr := &syscall.ProcAttr{Files: []uintptr{null.Fd(), null.Fd(), null.Fd()}}
		for b.Loop() {
			pid, err := syscall.ForkExec("/bin/sh", c.Argv, attr)
			if err != nil {
				b.Fatal(err)
			}
			if _, err := syscall.Wait4(pid, nil, 0, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
}
