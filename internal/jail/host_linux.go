package jail

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// Host is a snapshot of the host's mount table, which a caller needs in order to choose grants.
type Host struct{ mounts mountTable }

// ReadHost reads the mount table.
func ReadHost() (Host, error) {
	table, err := readMountTable()
	return Host{table}, err
}

// Aliases returns path, and every other path where a bind mount shows some of it. path must have its symlinks resolved.
func (h Host) Aliases(path string) ([]string, error) {
	aliases, err := h.mounts.aliases(path)
	if len(aliases) == 0 {
		aliases = []string{path}
	}
	return aliases, err
}

// Reserved reports whether the sandbox needs path, or something beneath it, for mounts of its own.
func Reserved(path string) bool {
	return slices.Contains([]string{"/", "/run", "/var"}, path) || kernelPath(path)
}

// kernelPath reports whether path is in /proc, /sys or /dev. /dev/shm holds ordinary files, and does not count.
func kernelPath(path string) bool {
	return hostpath.WithinAny(path, []string{"/proc", "/sys", "/dev"}) && !hostpath.Within(path, "/dev/shm")
}
