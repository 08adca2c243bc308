package jail

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func mountTmpfs(dir, mode string) error {
	return pathError("mount tmpfs on", dir, unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode="+mode))
}

func setAttributes(path string, flags uint, attributes uint64) error {
	return pathError("make read-only", path, unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: attributes}))
}

// seal makes the mount at path read-only. A device on it can still be written, but not chmod-ed.
func seal(path string) error {
	return setAttributes(path, 0, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID)
}

// clone returns a bind mount of path that is attached nowhere, so later mounts do not affect it.
func clone(path string) (tree int, err error) {
	tree, err = unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	return tree, pathError("bind", path, err)
}

// attach mounts tree at path, and closes it.
func attach(tree int, path string) error {
	defer closeAll(tree)
	return pathError("mount on", path, unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

func bindSealed(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return pathError("mount on", target, err)
	}
	return seal(target)
}

// mountContext makes a mount, attached nowhere, of a filesystem that is meant for path.
func mountContext(context int, path string) (tree int, err error) {
	tree, err = unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	return tree, pathError("make the mount for", path, err)
}

// cover makes path look empty. If it is a folder, the caller must go on to seal it.
func cover(path string) (isFolder bool, err error) {
	info, err := os.Lstat(path)
	switch {
	case unreachable(err):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return false, coverFile(path)
	}
	return true, mountTmpfs(path, "755")
}

// coverFile allows for a file that has just gone, as the host's sockets do. The bind mount is
// read-only because its source is.
func coverFile(path string) error {
	if err := unix.Mount("/dev/null", path, "", unix.MS_BIND, ""); !errors.Is(err, unix.ENOENT) {
		return pathError("mount on", path, err)
	}
	return nil
}

func pathError(action, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: action, Path: path, Err: err}
}
