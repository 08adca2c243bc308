package tree

import (
	"slices"

	"golang.org/x/sys/unix"
)

const errKernelFiles Unservable = "it is one of the kernel's own filesystems, whose files would be opened with the server's rights"

// casefoldFlag is FS_CASEFOLD_FL, a folder's own setting on ext4, f2fs and tmpfs.
const casefoldFlag = 0x40000000

// checkFilesystem returns an Unservable error for a folder on whose filesystem the policy could not be enforced.
func (t *Tree) checkFilesystem(dir string) error {
	fd, err := t.open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	var st unix.Statfs_t
	if err := unix.Fstatfs(fd, &st); err != nil {
		return err
	}
	switch st.Type {
	case unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC,
		unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC, unix.SECURITYFS_MAGIC:
		return errKernelFiles
	case unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC:
		return errIgnoresCase
	}
	flags, err := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
	hasCasefoldFlag := err == nil && flags&casefoldFlag != 0
	if hasCasefoldFlag || t.isCaseInsensitive(dir) {
		return errIgnoresCase
	}
	return nil
}

// checkFilesystemOnce is checkFilesystem for a filesystem mounted beneath the root. It remembers the devices that pass.
func (t *Tree) checkFilesystemOnce(dir string, dev uint64) error {
	if _, isChecked := t.checkedDevices.Load(dev); isChecked {
		return nil
	}
	err := t.checkFilesystem(dir)
	if err == nil {
		t.checkedDevices.Store(dev, true)
	}
	return err
}

// isLocal reports whether every change to a folder's filesystem passes through this kernel.
func isLocal(dir int) bool {
	const zfsMagic, bcachefsMagic = 0x2fc12fc1, 0xca451a4e
	var st unix.Statfs_t
	return unix.Fstatfs(dir, &st) == nil && slices.Contains([]int64{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic, bcachefsMagic,
	}, st.Type)
}
