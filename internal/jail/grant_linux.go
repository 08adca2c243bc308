package jail

import (
	"os"

	"golang.org/x/sys/unix"
)

// Access is what a grant gives.
type Access int

const (
	// Readable shows the host's path, read-only. A symlink is shown as itself.
	Readable Access = iota
	// Writable shows the host's path, and lets changes through to it.
	Writable
	// Layered shows the host's folder, and keeps changes in Grant.Layer.
	Layered
	// Private shows Grant.Layer alone, at a path in a private folder.
	Private
	// Fixed shows Grant.Content, read-only, at a path in a layered folder.
	Fixed
	// Served is a further FUSE mount, whose device [Jail.Devices] gives.
	Served
)

// Grant is a path that the command sees otherwise than as part of the read-only host.
//
// The root and the hidden paths stay covered beneath it. But a mount guards only content: from a
// mount namespace of its own, the command can rename or remove a mountpoint in a writable folder.
// So the caller must not make Writable anything that holds what is to be kept from the command.
type Grant struct {
	// Path is absolute, with symlinks resolved but for its last name.
	Path   string
	Access Access
	// Layer is a folder that no other jail is using.
	Layer string
	// Disposable spares a layer from being synced, which would flush its whole filesystem at the end.
	Disposable bool
	// Seeds are files that a layer starts with, by name: host files, copied again when they are newer.
	Seeds map[string]string
	// Content is a Fixed file's. With Folder, it is an empty folder instead.
	Content string
	Folder  bool
}

// graft is a grant's mount, made while the host is in sight and attached once it is covered.
type graft struct {
	Grant
	tree int
}

func (v *view) makeGrafts() error {
	var bench workbench
	contexts := v.fuse[1:]
	for _, g := range v.Grants {
		var tree int
		var err error
		switch g.Access {
		case Readable, Writable:
			tree, err = cloneTree(g.Path, g.Access)
		case Private:
			tree, err = clonePrivate(g.Layer)
		case Layered:
			tree, err = v.layer(&g, &bench)
		case Fixed:
			tree, err = bench.fixed(g)
		case Served:
			tree, err = mountContext(contexts[0], g.Path)
			contexts = contexts[1:]
		}
		if err != nil {
			return err
		}
		v.grafts = append(v.grafts, graft{g, tree})
	}
	return bench.clear()
}

// openExact refuses a symlink on the way, which someone has put there since the path was checked.
func openExact(path string) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return fd, pathError("open", path, err)
}

func cloneTree(path string, access Access) (int, error) {
	fd, err := openExact(path)
	if err != nil {
		return 0, err
	}
	defer closeAll(fd)
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree, err := unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|whole)
	if err != nil {
		return 0, pathError("bind", path, err)
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if access == Readable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	return tree, pathError("restrict", path, unix.MountSetattr(tree, "", whole, &attr))
}

func (g graft) isFolder() (bool, error) {
	var st unix.Statx_t
	err := unix.Statx(g.tree, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &st)
	return st.Mode&unix.S_IFMT == unix.S_IFDIR, os.NewSyscallError("statx", err)
}
