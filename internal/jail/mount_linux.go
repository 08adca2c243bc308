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

// makeReadOnly makes the mount at path read-only. A device on it can still be written, but not chmod-ed.
func makeReadOnly(path string) error {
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

func bindReadOnly(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return pathError("mount on", target, err)
	}
	return makeReadOnly(target)
}

// mountContext turns a filesystem context into a detached mount. path is used only in errors.
func mountContext(context int, path string) (tree int, err error) {
	tree, err = unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	return tree, pathError("make the mount for", path, err)
}

// cover makes a path in /proc look empty. If it is a directory, the caller must then make it read-only.
func cover(path string) (isFolder bool, err error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return false, err
	case info.IsDir():
		return true, mountTmpfs(path, "755")
	}
	return false, pathError("mount on", path, unix.Mount("/dev/null", path, "", unix.MS_BIND, ""))
}

// newTmpfs returns a detached mount of an empty tmpfs. path is used only in errors.
func newTmpfs(path string) (tree int, err error) {
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, pathError("make a tmpfs for", path, err)
	}
	defer closeAll(context)
	err = errors.Join(
		unix.FsconfigSetString(context, "source", "tmpfs"),
		unix.FsconfigSetString(context, "mode", "755"),
		unix.FsconfigCreate(context),
	)
	if err != nil {
		return 0, pathError("make a tmpfs for", path, err)
	}
	return mountContext(context, path)
}

// moveMount mounts tree on target, which was opened at path.
func moveMount(tree, target int, path string) error {
	return pathError("mount on", path, unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
}

func pathError(action, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: action, Path: path, Err: err}
}
