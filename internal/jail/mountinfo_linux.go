package jail

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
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
	text, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		m, err := parseMount(line)
		if err != nil {
			return nil, err
		}
		table = append(table, m)
	}
	return table, nil
}

func parseMount(line string) (mount, error) {
	// Not strings.Fields: the kernel leaves other kinds of space in a path as they are.
	fields := strings.Split(line, " ")
	separator := slices.Index(fields, "-")
	id, err := strconv.ParseUint(fields[0], 10, 64)
	if err != nil || separator < 6 || separator == len(fields)-1 {
		return mount{}, fmt.Errorf("cannot read this line of /proc/self/mountinfo: %q", line)
	}
	return mount{id, region{fields[2], unescape(fields[3])}, unescape(fields[4]), fields[separator+1]}, nil
}

func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#").Replace(field)
}

// mountID says which mount path leads to, without waking a network or FUSE server for attributes.
func mountID(path string) (uint64, error) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &st)
	return st.Mnt_id, pathError("statx", path, err)
}
