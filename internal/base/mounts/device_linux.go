package mounts

import (
	"fmt"
	"strconv"
	"strings"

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

// Inherited returns the device that a mountpoint of the form /dev/fd/N stands for,
// which a privileged helper has opened and mounted. ok is false for any other path.
func Inherited(point string) (device int, ok bool, err error) {
	number, ok := strings.CutPrefix(point, "/dev/fd/")
	if !ok {
		return -1, false, nil
	}
	device, err = strconv.Atoi(number)
	if err != nil {
		return -1, false, nil
	}
	var st unix.Stat_t
	err = unix.Fstat(device, &st)
	isFuse := err == nil && st.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev == unix.Mkdev(10, 229)
	if !isFuse {
		return -1, true, fmt.Errorf("descriptor %d is not an open /dev/fuse; have the helper that mounts pass it on, or name a folder", device)
	}
	unix.CloseOnExec(device)
	return device, true, nil
}
