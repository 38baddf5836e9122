package workspace

import "golang.org/x/sys/unix"

// cloneFile has nothing to do: copyRange clones where the file system can.
func cloneFile(_, _ string) bool { return false }

// copyRange copies up to size bytes inside the kernel, and returns how many. Whatever stops it
// either does not affect plain reads and writes, or will be reported by them.
func copyRange(dst, src file, size int64) (done int64) {
	for done < size {
		n, err := unix.CopyFileRange(src.fd, nil, dst.fd, nil, int(min(size-done, 1<<30)), 0)
		if err != nil || n == 0 {
			break
		}
		done += int64(n)
	}
	return done
}
