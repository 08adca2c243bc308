package jail

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// device is a detached bind mount of a host device node, to be attached in the new /dev.
// Nodes are bound because mknod is not allowed in a user namespace.
type device struct {
	path string
	tree int
}

// StandardDevices are the nodes that every sandbox has.
func StandardDevices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
}

func (v *view) cloneDevices() error {
	for _, path := range sortedSet(append(StandardDevices(), v.Devices...)) {
		tree, err := clone(path)
		if err != nil {
			return err
		}
		v.devices = append(v.devices, device{path, tree})
	}
	// The terminal is not in the new /dev/pts, so ttyname(3) goes on to search /dev for it.
	if path, ok := terminalPath(); ok {
		tree, err := clone(path)
		if err != nil {
			return err
		}
		v.devices = append(v.devices, device{"/dev/console", tree})
	}
	return nil
}

// terminalPath returns the path of the first standard descriptor that is a terminal.
func terminalPath() (string, bool) {
	for fd := range stdioCount {
		if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
			return pathOf(fd)
		}
	}
	return "", false
}

func (v *view) mountDev() error {
	if err := mountTmpfs("/dev", "755"); err != nil {
		return err
	}
	for _, d := range v.devices {
		if err := d.mount(); err != nil {
			return err
		}
	}
	for _, step := range []func() error{linkDev, mountPts} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := os.Mkdir("/dev/shm", 0o755); err != nil {
		return err
	}
	return makeReadOnly("/dev")
}

func (d device) mount() error {
	if err := os.MkdirAll(filepath.Dir(d.path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(d.path, nil, 0o600); err != nil {
		return err
	}
	if err := attach(d.tree, d.path); err != nil {
		return err
	}
	return makeReadOnly(d.path)
}

func linkDev() error {
	for name, target := range map[string]string{
		"fd":     "/proc/self/fd",
		"stdin":  "/proc/self/fd/0",
		"stdout": "/proc/self/fd/1",
		"stderr": "/proc/self/fd/2",
		"ptmx":   "pts/ptmx",
	} {
		if err := os.Symlink(target, "/dev/"+name); err != nil {
			return err
		}
	}
	return nil
}

func mountPts() error {
	if err := os.Mkdir("/dev/pts", 0o755); err != nil {
		return err
	}
	err := unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620")
	return pathError("mount devpts on", "/dev/pts", err)
}
