package notify

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
)

// storesFiles reports whether a filesystem type holds ordinary files. It is an allowlist, because on /proc, /sys
// and many like them a write is a command, which the kernel may run with the writer's privileges.
func storesFiles(filesystem string) bool {
	switch filesystem {
	case "ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "jfs", "nilfs2",
		"vfat", "exfat", "ntfs3", "tmpfs", "ramfs", "overlay":
		return true
	}
	return false
}

// filesystemOf returns the type of the file's filesystem, or "" if it cannot be found. The file was opened
// in the process's mount namespace, or inherited from the server's or from that of whoever started the server.
func filesystemOf(file *unix.Statx_t, pid int) string {
	device := fmt.Sprintf("%d:%d", file.Dev_major, file.Dev_minor)
	for _, viewer := range []int{pid, os.Getpid(), os.Getppid()} {
		table, _ := mounts.Table(strconv.Itoa(viewer))
		for _, m := range table {
			// Match the mount id or the device, because either can differ: a copied namespace
			// renumbers its mounts, and btrfs gives files a device that is not their mount's.
			if m.ID == file.Mnt_id || m.Device == device {
				return m.Type
			}
		}
	}
	return ""
}
