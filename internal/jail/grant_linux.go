package jail

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// Access says what kind of mount or file a Grant puts in the view.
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

// ShowsHost reports whether a grant of this kind shows the host's files.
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
	// For a Readable or Writable directory it must equal Path, or hidden paths beneath it would not be covered.
	Source string
	// Layer is a folder that no other jail is using.
	Layer string
	// SharedLayer, if not "", is another jail's Layer. It is only read, and lies between Layer and the host's folder.
	SharedLayer string
	// Content is the text of a Fixed file, or the target of a Symlink.
	Content string
	// Public keeps root from reading more of a Readable path than any user can.
	Public bool
}

func (g Grant) source() string { return cmp.Or(g.Source, g.Path) }

// detachedMount is the mount for a grant. Init creates it while the host's tree is reachable, and attaches it after pivot_root.
type detachedMount struct {
	Grant
	tree int
}

// createDetachedMounts creates a detached mount for each grant, except for symlinks, which need none.
func (v *view) createDetachedMounts() error {
	var staging stagingTmpfs
	contexts := v.fuse[1:]
	for _, g := range v.Grants {
		var tree int
		var err error
		switch g.Access {
		case Readable, Writable, Private:
			tree, err = cloneTree(g.source(), g.Access)
		case Layered:
			tree, err = v.layer(&g, &staging)
		case Fixed:
			tree, err = staging.fixed(g)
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
		v.detached = append(v.detached, detachedMount{g, tree})
	}
	return staging.clear()
}

// openExact opens path with O_PATH, and fails on any symlink in it. Paths arrive resolved, so a symlink was put there after the check.
func openExact(path string) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return fd, pathError("open", path, err)
}

// wholeTree holds the flags that make a system call act on a descriptor's mount and on all mounts beneath it.
const wholeTree = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE

// cloneTree returns a detached, recursive bind mount of path. It is nosuid and nodev, and read-only if access is Readable.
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

// kindOf returns the S_IFMT bits of fd, without sending a request to a FUSE server.
func kindOf(fd int) (uint32, error) {
	var st unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &st)
	return uint32(st.Mode) & unix.S_IFMT, os.NewSyscallError("statx", err)
}
