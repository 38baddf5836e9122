package spoolq

import "golang.org/x/sys/unix"

func classify(st *unix.Statfs_t) (string, filesystemKind) {
	switch uint32(st.Type) {
	case unix.NFS_SUPER_MAGIC:
		return "NFS", networked
	case unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return "SMB", networked
	case unix.FUSE_SUPER_MAGIC:
		return "FUSE", networked
	case unix.V9FS_MAGIC:
		return "9P", networked
	case unix.CEPH_SUPER_MAGIC:
		return "CephFS", networked
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		return "a memory file system", inMemory
	}
	return "", localDisk
}
