package atomicfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// sync(2) may return before the writes are done, so every file is flushed by itself.
const canSyncFS = false

func syncFS(*os.File) error { return errors.ErrUnsupported }

func renameNoReplace(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// blockSize is the unit of the counts in st.
func blockSize(st *unix.Statfs_t) uint64 { return uint64(st.Bsize) }
