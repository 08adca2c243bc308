package notice

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// storesFiles names what is safe rather than what is not: on /proc, /sys and their many relatives
// a write is a command, which may be judged by the writer's rights.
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
	mount, device := strconv.FormatUint(file.Mnt_id, 10), fmt.Sprintf("%d:%d", file.Dev_major, file.Dev_minor)
	for _, viewer := range []int{pid, os.Getpid(), os.Getppid()} {
		if filesystem := findMount(procPath(viewer, "mountinfo"), mount, device); filesystem != "" {
			return filesystem
		}
	}
	return ""
}

// findMount matches on either number: a copied namespace renumbers its mounts,
// and btrfs gives files a device that is not their mount's.
func findMount(mountinfo, mount, device string) string {
	table, err := os.Open(mountinfo)
	if err != nil {
		return ""
	}
	defer table.Close() //nolint:errcheck // only read
	for lines := bufio.NewScanner(table); lines.Scan(); {
		// Spaces within a path are escaped, so none can forge the separator.
		where, what, _ := strings.Cut(lines.Text(), " - ")
		if ids := strings.SplitN(where, " ", 4); len(ids) == 4 && (ids[0] == mount || ids[2] == device) {
			filesystem, _, _ := strings.Cut(what, " ")
			return filesystem
		}
	}
	return ""
}
