package jail

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// Access is what a grant gives.
type Access int

const (
	// Readable shows the host's path, read-only.
	Readable Access = iota
	// Writable shows the host's path, and lets changes through to it.
	Writable
	// Layered shows the host's folder, and keeps changes in Grant.Layer.
	Layered
	// Private shows Grant.Source, a writable folder that is the sandbox's own.
	Private
	// Fixed is a read-only file that holds Grant.Content.
	Fixed
	// Symlink is a symlink to Grant.Content.
	Symlink
	// Served is a further FUSE mount, whose device [Jail.Devices] gives.
	Served
)

// ShowsHost reports whether what lies beneath such a grant is the host's.
func (a Access) ShowsHost() bool {
	return a == Readable || a == Writable || a == Layered || a == Served
}

// Grant is a path that the command sees.
//
// The root and the hidden paths stay covered beneath it. But a mount guards only content: from a
// mount namespace of its own, the command can rename or remove a mountpoint in a writable folder.
// So the caller must not make Writable anything that holds what is to be kept from the command.
type Grant struct {
	// Path is absolute, and has no symlink on the way in the view.
	Path   string
	Access Access
	// Source is the host's path, with symlinks resolved, if that is not Path.
	// Of a Readable or Writable folder it must be Path, or nothing would be covered there.
	Source string
	// Layer is a folder that no other jail is using.
	Layer string
	// SharedLayer, if not "", is another jail's Layer. It is only read, and lies between Layer and the host's folder.
	SharedLayer string
	Content     string
	// Public keeps root from reading more of a Readable path than any user can.
	Public bool
}

func (g Grant) source() string { return cmp.Or(g.Source, g.Path) }

// graft is a grant's mount, made while the host is in sight and attached once it is gone.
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
		case Readable, Writable, Private:
			tree, err = cloneTree(g.source(), g.Access)
		case Layered:
			tree, err = v.layer(&g, &bench)
		case Fixed:
			tree, err = bench.fixed(g)
		case Served:
			tree, err = mountContext(contexts[0], g.Path)
			contexts = contexts[1:]
		}
		if err == nil && g.Public {
			err = v.keepPublic(tree, g.Path)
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
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return fd, pathError("open", path, err)
}

// wholeTree has a call act on the mount that a descriptor stands for, and on those beneath it.
const wholeTree = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE

func cloneTree(path string, access Access) (int, error) {
	fd, err := openExact(path)
	if err != nil {
		return 0, err
	}
	defer closeAll(fd)
	tree, err := unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|wholeTree)
	if err != nil {
		return 0, pathError("bind", path, err)
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if access == Readable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	return tree, pathError("restrict", path, unix.MountSetattr(tree, "", wholeTree, &attr))
}

// kindOf gives the type of what fd stands for, without asking a FUSE server.
func kindOf(fd int) (uint32, error) {
	var st unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &st)
	return uint32(st.Mode) & unix.S_IFMT, os.NewSyscallError("statx", err)
}
