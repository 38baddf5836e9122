package spoolq

import "golang.org/x/sys/unix"

func classify(st *unix.Statfs_t) (string, filesystemKind) {
	if st.Flags&unix.MNT_LOCAL == 0 {
		return unix.ByteSliceToString(st.Fstypename[:]), networked
	}
	return "", localDisk
}
