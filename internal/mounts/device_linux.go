package mounts

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// OpenDevice opens /dev/fuse so that no child inherits it. Its error names the fix.
func OpenDevice() (int, error) {
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	var fix string
	switch err {
	case nil:
		return device, nil
	case unix.ENOENT, unix.ENODEV, unix.ENXIO:
		fix = "run 'sudo modprobe fuse', or start the container with '--device /dev/fuse'"
	case unix.EACCES:
		fix = "run 'sudo chmod 666 /dev/fuse', the mode that distributions give it"
	case unix.EPERM:
		fix = "start the container with '--device /dev/fuse'"
	default:
		return -1, fmt.Errorf("cannot open /dev/fuse: %w", err)
	}
	return -1, fmt.Errorf("cannot open /dev/fuse (%w): %s", err, fix)
}
