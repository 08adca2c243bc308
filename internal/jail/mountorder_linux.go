package jail

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// content says whose files a mount shows.
type content int

const (
	// skeleton is a tmpfs that holds only mountpoints and symlinks, and ends up read-only.
	skeleton content = iota
	// sandboxFiles were made by this sandbox or an earlier one, and a parallel one may be changing them.
	sandboxFiles
	// layeredFiles are an overlay of sandboxFiles on the host's files.
	layeredFiles
	// hostFiles are the host's own, so nothing is created among them.
	hostFiles
)

// attachedMount is a mount in the view. Its descriptor leads to it even if a parallel run renames a folder above.
type attachedMount struct {
	path  string
	fd    int
	shows content
}

// attachMounts attaches the grants, the mounts over hidden paths, and the root. It mounts each directory before its contents,
// so that the most specific path decides what the command sees.
func (v *view) attachMounts() error {
	detached := map[string]detachedMount{}
	paths := slices.Clone(v.covered)
	for _, g := range v.detached {
		detached[g.Path] = g
		paths = append(paths, g.Path)
	}
	for _, path := range sortedSet(paths) {
		_, isCovered := slices.BinarySearch(v.covered, path)
		var err error
		switch {
		case path == "/":
			err = errors.New("hiding the root or a hidden path would hide all of '/': unmount the bind mount of '/' inside it")
		case hostpath.Within(path, v.Root):
			// The FUSE mount, attached last, hides this path anyway.
		case isCovered && detached[path].Access != Private:
			err = v.cover(path)
		case detached[path].Access == Symlink:
			err = v.makeSymlink(path, detached[path].Content)
		default:
			err = v.attachAt(path, detached[path].tree, contentOf(detached[path].Access))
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

// cover makes path look empty, if the view shows the host's files there.
func (v *view) cover(path string) error {
	shows := v.mountAbove(path).shows
	if shows != hostFiles && shows != layeredFiles {
		return nil
	}
	target, err := v.openExisting(path)
	if unreachable(err) || errors.Is(err, unix.ELOOP) {
		return nil // the path has just been removed, as the host's sockets often are, or an overlay has something else there
	}
	if err != nil {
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

// recordMount records a mount that was made by path. Opening it by path is safe only before any directory that a sandbox can change is in the view.
func (v *view) recordMount(path string, shows content) error {
	fd, err := openExact(path)
	v.attached = append(v.attached, attachedMount{path, fd, shows})
	return err
}

// mountAbove returns the uppermost mount that holds path.
func (v *view) mountAbove(path string) (nearest attachedMount) {
	for _, m := range v.attached {
		if hostpath.Within(path, m.path) && len(m.path) >= len(nearest.path) {
			nearest = m
		}
	}
	return nearest
}

// makeSkeletonReadOnly makes the skeleton mounts read-only, and closes the descriptor of every attached mount.
func (v *view) makeSkeletonReadOnly() error {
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
