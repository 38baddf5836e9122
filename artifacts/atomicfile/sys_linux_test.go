package atomicfile

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestFreeSpaceCountsInFragments(t *testing.T) {
	for name, st := range map[string]unix.Statfs_t{
		"ext4":        {Bsize: 4096, Frsize: 4096, Bavail: 25_600},
		"virtiofs":    {Bsize: 1 << 20, Frsize: 4096, Bavail: 25_600},
		"no f_frsize": {Bsize: 4096, Bavail: 25_600},
	} {
		if got := freeBytes(&st); got != 100<<20 {
			t.Errorf("%s: %d bytes are free, want 100 MiB", name, got)
		}
	}
}
