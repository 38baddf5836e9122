package machine

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"evalctl/artifacts/atomicfile"
)

const (
	// minFreeBytes is above 0 since file systems refuse writes while a few blocks still count as free.
	minFreeBytes = 256 << 10
	// maxWriteRate, in bytes a second, is above what writers reach together, even on a tmpfs.
	maxWriteRate = 8 << 30
	// dropWindow is the time within which losing half of the free space counts as filling the disk.
	dropWindow = 100 * time.Millisecond
)

// disk follows the free space of a directory. A writer that is refused often deletes its file at
// once, so a disk may be full for far too short a time to be seen. Its way there cannot be missed.
type disk struct {
	dir  string
	free int64
	// peak is the most that was free lately, and peakTime when that was.
	peak     int64
	peakTime time.Time
}

// sample reports whether the disk is full, or is filling so fast that it is about to be.
func (d *disk) sample() (full, filling bool) {
	free, err := atomicfile.FreeSpace(d.dir)
	if err != nil {
		return false, false
	}
	d.free = free
	filling = free < d.peak/2
	if free >= d.peak || time.Since(d.peakTime) > dropWindow {
		d.peak, d.peakTime = free, time.Now()
	}
	return free < minFreeBytes, filling
}

// timeToFill is the least time in which what is free could be used up.
func (d *disk) timeToFill() time.Duration {
	return time.Duration(float64(d.free) / maxWriteRate * float64(time.Second))
}

// isFull is false for a directory that cannot be written anyway, such as one on a read-only image.
func isFull(dir string) bool {
	free, err := atomicfile.FreeSpace(dir)
	return err == nil && free < minFreeBytes && unix.Access(dir, unix.W_OK) == nil
}

// homeIsFull is asked only about a command that lacked space, since most need none there.
func homeIsFull() bool { return isFull(os.TempDir()) || isFull(os.Getenv("HOME")) }
