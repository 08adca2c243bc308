package jail

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// content says whose files a mount shows.
type content int

const (
	// skeleton is a tmpfs that holds only mountpoints and symlinks, and ends up read-only.
	skeleton content = iota
	// sandboxFiles were made by this sandbox or an earlier one, and a parallel one may be changing them.
	sandboxFiles
	// layeredFiles are the host's, mixed with such files.
	layeredFiles
	hostFiles
)

// attachedMount is a mount in the view. Its descriptor leads to it even if a parallel run renames a folder above.
type attachedMount struct {
	path  string
	fd    int
	shows content
}

// mountStack attaches the grafts, the covers and the root, each folder before its contents, so that
// the most specific path decides.
func (v *view) mountStack() error {
	grafts := map[string]graft{}
	paths := slices.Clone(v.covered)
	for _, g := range v.grafts {
		grafts[g.Path] = g
		paths = append(paths, g.Path)
	}
	for _, path := range sortedSet(paths) {
		_, isCovered := slices.BinarySearch(v.covered, path)
		var err error
		switch {
		case path == "/":
			err = errors.New("hiding the root or a hidden path would hide all of '/': unmount the bind mount of '/' inside it")
		case within(path, v.Root):
		case isCovered && grafts[path].Access != Private:
			err = v.cover(path)
		case grafts[path].Access == Symlink:
			err = v.makeSymlink(path, grafts[path].Content)
		default:
			err = v.attachAt(path, grafts[path].tree, contentOf(grafts[path].Access))
		}
		if err != nil {
			return err
		}
	}
	root, err := mountContext(v.fuse[0], v.Root)
	if err != nil {
		return err
	}
	return v.attachAt(v.Root, root, hostFiles)
}

func contentOf(access Access) content {
	switch {
	case access == Layered:
		return layeredFiles
	case access.ShowsHost():
		return hostFiles
	}
	return sandboxFiles
}

// cover makes a path look empty, if the view shows the host's there.
func (v *view) cover(path string) error {
	if shows := v.mountAbove(path).shows; shows != hostFiles && shows != layeredFiles {
		return nil
	}
	target, err := v.openExisting(path)
	if unreachable(err) || errors.Is(err, unix.ELOOP) {
		return nil // it has just gone, as the host's sockets do, or a layer has something else there
	} else if err != nil {
		return pathError("open", path, err)
	}
	defer closeAll(target)
	kind, err := kindOf(target)
	if err != nil {
		return err
	}
	if kind != unix.S_IFDIR {
		return mountNull(target, path)
	}
	empty, err := newTmpfs(path)
	if err != nil {
		return err
	}
	v.attached = append(v.attached, attachedMount{path, empty, skeleton})
	return moveMount(empty, target, path)
}

// mountNull mounts the view's /dev/null, which is a read-only mount, on target.
func mountNull(target int, path string) error {
	null, err := clone("/dev/null")
	if err != nil {
		return err
	}
	defer closeAll(null)
	if err := moveMount(null, target, path); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

// attachAt mounts tree at path, and takes the descriptor over.
func (v *view) attachAt(path string, tree int, shows content) error {
	kind, err := kindOf(tree)
	if err != nil {
		return err
	}
	target, err := v.makeMountpoint(path, kind)
	if err != nil {
		return pathError("make a mountpoint at", path, err)
	}
	defer closeAll(target)
	v.attached = append(v.attached, attachedMount{path, tree, shows})
	return moveMount(tree, target, path)
}

// noteMount lists a mount that was made by its path, before any folder of the sandbox's was in the view.
func (v *view) noteMount(path string, shows content) error {
	fd, err := openExact(path)
	v.attached = append(v.attached, attachedMount{path, fd, shows})
	return err
}

// mountAbove gives the uppermost mount that holds path.
func (v *view) mountAbove(path string) (nearest attachedMount) {
	for _, m := range v.attached {
		if within(path, m.path) && len(m.path) >= len(nearest.path) {
			nearest = m
		}
	}
	return nearest
}

// sealSkeleton makes the tmpfs mounts that only hold others read-only, and lets go of every mount.
func (v *view) sealSkeleton() error {
	for _, m := range v.attached {
		if m.shows == skeleton {
			attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
			if err := unix.MountSetattr(m.fd, "", unix.AT_EMPTY_PATH, &attr); err != nil {
				return pathError("make read-only", m.path, err)
			}
		}
		closeAll(m.fd)
	}
	return nil
}
