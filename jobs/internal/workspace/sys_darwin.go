package workspace

import "golang.org/x/sys/unix"

// cloneFile reports whether it made a new file that shares the blocks of src.
func cloneFile(dst, src string) bool {
	return unix.Clonefile(src, dst, unix.CLONE_NOFOLLOW|unix.CLONE_NOOWNERCOPY) == nil
}

func copyRange(_, _ file, _ int64) int64 { return 0 }
