package replay

import (
	"encoding/gob"
	"io"
	"runtime"

	"golang.org/x/sys/unix"
)

// Help makes the calls that come over link, on the mount at root, until the link ends.
func Help(link io.ReadWriteCloser, root string) {
	runtime.LockOSThread() // the server knows the helper by its thread
	defer link.Close()     //nolint:errcheck // it only tells the server to stop
	decoder := gob.NewDecoder(link)
	var greeting Step
	if decoder.Decode(&greeting) != nil {
		return
	}
	top, err := unix.Open(root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	answer := make([]byte, len(Welcome))
	if _, err := unix.Getxattr(root, greeting.Name, answer); err != nil || string(answer) != Welcome {
		return
	}
	for {
		var step Step
		if _, err := link.Write([]byte{0}); err != nil || decoder.Decode(&step) != nil {
			return
		}
		_ = perform(top, step) // the entry may have changed again, which is a further event
	}
}

// openBeneath never leaves the mount, since a call anywhere else would be carried out.
func openBeneath(dir int, path string, flags uint64) (int, error) {
	const onMount = unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: onMount})
}

func perform(top int, step Step) error {
	dir, err := openBeneath(top, step.Dir, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(dir) //nolint:errcheck // nothing was written
	switch {
	case step.Kind == Create && step.FileType == unix.S_IFDIR:
		return unix.Mkdirat(dir, step.Name, 0)
	case step.Kind == Create && step.FileType == unix.S_IFLNK:
		return unix.Symlinkat(".", dir, step.Name)
	case step.Kind == Create:
		return unix.Mknodat(dir, step.Name, step.FileType, 0)
	case step.Kind == Remove && step.FileType == unix.S_IFDIR:
		return unix.Unlinkat(dir, step.Name, unix.AT_REMOVEDIR)
	case step.Kind == Remove:
		return unix.Unlinkat(dir, step.Name, 0)
	case step.Kind == Rename:
		return rename(top, dir, step)
	case step.Kind == Stat:
		return unix.Fstatat(dir, step.Name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW)
	}
	return write(dir, step)
}

func rename(top, dir int, step Step) error {
	toDir, err := openBeneath(top, step.ToDir, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(toDir) //nolint:errcheck // nothing was written
	return unix.Renameat(dir, step.Name, toDir, step.ToName)
}

func write(dir int, step Step) error {
	var flags uint64 = unix.O_PATH
	if step.IsClosed {
		flags = unix.O_WRONLY | unix.O_NONBLOCK
	}
	file, err := openBeneath(dir, step.Name, flags)
	if err != nil {
		return err
	}
	defer unix.Close(file) //nolint:errcheck // nothing was written
	return unix.UtimesNanoAt(file, "", []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_NOW}}, unix.AT_EMPTY_PATH)
}
