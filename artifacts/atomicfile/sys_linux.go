package atomicfile

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

const canSyncFS = true

func syncFS(f *os.File) error { return pathError("syncfs", f.Name(), unix.Syncfs(int(f.Fd()))) }

func renameNoReplace(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// blockSize is the unit of the counts in st. Bsize is only the best size for a transfer, which on
// virtiofs is 256 times that.
func blockSize(st *unix.Statfs_t) uint64 { return uint64(cmp.Or(st.Frsize, st.Bsize)) }
