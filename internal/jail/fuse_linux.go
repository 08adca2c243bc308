package jail

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/mounts"
)

// Init and the server create each FUSE mount together. The kernel takes the superblock's user namespace from
// the process that opens the device and the filesystem context. That must be init, or init could not mount it.
// The kernel takes the pid namespace of requests from the process that creates the superblock. That must be the server.

// openFuse opens /dev/fuse and a filesystem context. It runs in init.
func openFuse() (device, context int, err error) {
	device, err = mounts.OpenDevice()
	if err != nil {
		return 0, 0, err
	}
	context, err = unix.Fsopen("fuse", unix.FSOPEN_CLOEXEC)
	if err != nil {
		closeAll(device)
		return 0, 0, explainNamespaces(os.NewSyscallError("fsopen", err))
	}
	return device, context, nil
}

// createSuperblocks has init open count devices and contexts, and creates a superblock from each pair. It runs in the server.
// It closes the contexts, so that the superblocks are destroyed when the jail ends.
func createSuperblocks(l *link, count int) (devices []int, err error) {
	if err := l.send(count); err != nil {
		return nil, fmt.Errorf("the sandbox's init ended as it started: %w", err)
	}
	fds, err := l.receiveFDs(2 * count)
	if err != nil {
		return nil, err
	}
	devices = fds[:count]
	contexts := fds[count:]
	defer closeAll(contexts...)
	for i, device := range devices {
		if err := configureFuse(contexts[i], device); err != nil {
			closeAll(devices...)
			return nil, fmt.Errorf("cannot create the FUSE filesystem: %w", err)
		}
	}
	return devices, nil
}

func configureFuse(context, device int) error {
	for _, option := range [][2]string{
		{"source", "sandboxfs"},
		{"subtype", "sandboxfs"},
		{"fd", strconv.Itoa(device)},
		// The kernel uses this mode if an edit on the host makes it discard the server's first reply for the root.
		{"rootmode", strconv.FormatInt(unix.S_IFDIR|0o755, 8)},
		{"user_id", strconv.Itoa(os.Geteuid())},
		{"group_id", strconv.Itoa(os.Getegid())},
		{"max_read", strconv.Itoa(1 << 20)},
	} {
		if err := unix.FsconfigSetString(context, option[0], option[1]); err != nil {
			return fmt.Errorf("option %s: %w", option[0], err)
		}
	}
	if err := unix.FsconfigSetFlag(context, "default_permissions"); err != nil {
		return fmt.Errorf("option default_permissions: %w", err)
	}
	return unix.FsconfigCreate(context)
}
