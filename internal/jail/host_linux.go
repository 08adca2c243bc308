package jail

import "slices"

// Host answers what a caller must know of the machine to choose grants.
type Host struct{ mounts mountTable }

// ReadHost reads the mount table.
func ReadHost() (Host, error) {
	table, err := readMountTable()
	return Host{table}, err
}

// Aliases gives path, which has its symlinks resolved, and wherever else a bind mount shows some of it.
func (h Host) Aliases(path string) ([]string, error) {
	aliases, err := h.mounts.aliases(path)
	if len(aliases) == 0 {
		aliases = []string{path}
	}
	return aliases, err
}

// Reserved tells whether the sandbox needs path, or something beneath it, for mounts of its own.
func Reserved(path string) bool {
	return slices.Contains([]string{"/", "/run", "/var"}, path) || kernelPath(path)
}

func kernelPath(path string) bool {
	return withinAny(path, []string{"/proc", "/sys", "/dev"}) && !within(path, "/dev/shm")
}
