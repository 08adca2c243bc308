package jail

import (
	"io/fs"
	"os"
	"slices"
	"strings"
)

// kernelSecrets are the parts of /sys that uid 0 can learn too much from, with no capability.
func kernelSecrets() []string {
	return []string{"/sys/firmware", "/sys/fs/bpf", "/sys/kernel/debug", "/sys/kernel/tracing", "/sys/devices/virtual/powercap"}
}

// findCovered sets v.covered to every host path that shows the root, a hidden path or a host socket, bind mounts included.
// A socket that has a grant of its own stays visible.
func (v *view) findCovered() error {
	table, err := readMountTable()
	if err != nil {
		return err
	}
	sockets, err := hostSockets()
	if err != nil {
		return err
	}
	hidden, err := resolveExisting(v.Hide)
	if err != nil {
		return err
	}
	sockets, err = resolveExisting(sockets)
	if err != nil {
		return err
	}
	for _, socket := range sockets {
		isGranted := slices.ContainsFunc(v.Grants, func(g Grant) bool { return g.Path == socket })
		if !isGranted {
			hidden = append(hidden, socket)
		}
	}
	covered := slices.Concat(kernelSecrets(), table.procMounts())
	for _, path := range append(hidden, v.Root) {
		aliases, err := table.aliases(path)
		if err != nil {
			return err
		}
		covered = append(covered, aliases...)
	}
	v.covered = sortedSet(covered)
	return nil
}

// procMounts returns every mountpoint of procfs, such as a chroot's. Each lists the host's processes and links to their files.
func (t mountTable) procMounts() (points []string) {
	for _, m := range t {
		if m.fstype == "proc" {
			points = append(points, m.point)
		}
	}
	return points
}

// sssdNames is the socket that answers for user names on a machine with a directory service.
const sssdNames = "/var/lib/sss/pipes/nss"

// hostSockets lists the paths where the host's programs listen. A read-only mount does not stop a
// connection, and a daemon that runs commands is a way out.
func hostSockets() ([]string, error) {
	table, err := os.ReadFile("/proc/self/net/unix")
	if err != nil {
		return nil, err
	}
	var paths []string
	for line := range strings.SplitSeq(string(table), "\n") {
		if i := strings.Index(line, " /"); i >= 0 {
			paths = append(paths, line[i+1:])
		}
	}
	return slices.DeleteFunc(sortedSet(paths), func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || info.Mode().Type() != fs.ModeSocket || path == sssdNames
	}), nil
}
