package jobs

import "golang.org/x/sys/unix"

func classify(st *unix.Statfs_t) (string, storage) {
	switch uint32(st.Type) {
	case unix.NFS_SUPER_MAGIC:
		return "NFS", remote
	case unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return "SMB", remote
	case unix.FUSE_SUPER_MAGIC:
		return "FUSE", remote
	case unix.V9FS_MAGIC:
		return "9P", remote
	case unix.CEPH_SUPER_MAGIC:
		return "CephFS", remote
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		return "a memory file system", volatile
	}
	return "", local
}
