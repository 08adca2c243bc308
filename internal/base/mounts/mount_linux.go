package mounts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	name   = "sandboxfs"
	fsType = "fuse." + name
	// Without default_permissions, a root server would let any user chmod any file.
	baseOptions = "default_permissions,max_read=1048576"
)

// Attach mounts an empty sandbox at point, and returns the device that serves it, and an Unmounter that the caller must close.
// A user who may not mount is helped by fusermount3.
func Attach(point string, allowOther bool) (int, *Unmounter, error) {
	options := baseOptions
	if allowOther {
		options += ",allow_other"
	}
	device, err := OpenDevice()
	if err != nil {
		return -1, nil, err
	}
	ids := fmt.Sprintf(",fd=%d,rootmode=%o,user_id=%d,group_id=%d", device, unix.S_IFDIR, os.Geteuid(), os.Getegid())
	err = unix.Mount(name, point, fsType, unix.MS_NOSUID|unix.MS_NODEV, options+ids)
	if err == nil {
		return device, &Unmounter{point: point}, nil
	}
	_ = unix.Close(device)
	if err != unix.EPERM {
		return -1, nil, fmt.Errorf("cannot mount on %s: %w", quote.Single(point), err)
	}
	unmounter, err := startUnmounter(point)
	if err != nil {
		return -1, nil, fmt.Errorf("cannot mount on %s: %w", quote.Single(point), err)
	}
	device, err = attachWithHelper(point, options)
	if err != nil {
		unmounter.Close()
		return -1, nil, err
	}
	return device, unmounter, nil
}

// ErrBusy says that a program is still using the mount.
var ErrBusy = errors.New("it is in use")

// Detach unmounts point. If lazily is set, it uses MNT_DETACH, which removes the mount at once even if it is in use.
func Detach(point string, lazily bool) error {
	flags := unix.UMOUNT_NOFOLLOW
	if lazily {
		flags |= unix.MNT_DETACH
	}
	switch err := unix.Unmount(point, flags); err {
	case unix.EPERM:
		return detachWithHelper(point, lazily)
	case unix.EBUSY:
		return ErrBusy
	default:
		return err
	}
}

// Sandbox returns the topmost mount at path, and reports whether it is a sandbox. It does not
// touch the mount, whose server may be dead.
func Sandbox(path string) (m Mount, found bool, err error) {
	table, err := Table("self")
	if err != nil {
		return m, false, err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return m, false, err
	}
	// Resolve only the parent first, since resolving the last name would look into the mount.
	for _, resolve := range []func(string) (string, error){resolveParent, filepath.EvalSymlinks} {
		point, _ := resolve(path)
		for _, m := range slices.Backward(table) {
			if m.Point == point {
				return m, m.Type == fsType, nil
			}
		}
	}
	return m, false, nil
}

func resolveParent(path string) (string, error) {
	parent, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	return filepath.Join(parent, filepath.Base(path)), nil
}
