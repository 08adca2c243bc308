package jail

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/session/mounts"
)

// The mount is made by both processes. The kernel takes the superblock's user namespace from
// whoever opens the device and the context, which must be init for init to mount it. It takes the
// namespace of the pids in requests from whoever creates the superblock, which must be the server.

// openFuse is init's first half.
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

// createSuperblocks is the server's half. It keeps no hold on the superblocks, which therefore end
// with the jail.
func createSuperblocks(l *link, count int) (devices []int, err error) {
	if err := l.send(count); err != nil {
		return nil, fmt.Errorf("the sandbox's init ended as it started: %w", err)
	}
	fds, err := l.awaitGreeting(2 * count)
	if err != nil {
		return nil, err
	}
	devices, contexts := fds[:count], fds[count:]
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
		// The kernel goes by this mode if a host's edit makes it discard the server's first answer.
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
