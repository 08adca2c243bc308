package jail

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/session/mounts"
)

// region is a file or folder as its filesystem knows it, wherever that is mounted.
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
		table = append(table, mount{m.ID, region{m.Device, m.Root}, m.Point, m.Type})
	}
	return table, err
}

// mountID says which mount path leads to, without waking a network or FUSE server for attributes.
func mountID(path string) (uint64, error) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &st)
	return st.Mnt_id, pathError("statx", path, err)
}
