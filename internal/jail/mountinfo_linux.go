package jail

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
)

// region identifies a file or directory by its device and its path within that filesystem, wherever that is mounted.
type region struct{ device, path string }

// mount is one line of /proc/self/mountinfo.
type mount struct {
	id     uint64
	shows  region
	point  string
	fstype string
}

type mountTable []mount

func readMountTable() (table mountTable, err error) {
	all, err := mounts.Table("self")
	for _, m := range all {
		table = append(table, mount{id: m.ID, shows: region{device: m.Device, path: m.Root}, point: m.Point, fstype: m.Type})
	}
	return table, err
}

// mountID says which mount path leads to, without waking a network or FUSE server for attributes.
func mountID(path string) (uint64, error) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &st)
	return st.Mnt_id, pathError("statx", path, err)
}
