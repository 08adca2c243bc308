package jail

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// mountStack lays the covers, the grafts and the root over the host, each folder before its
// contents, so that the most specific path decides.
func (v *view) mountStack() error {
	paths := slices.Clone(v.covered)
	for _, g := range v.grafts {
		paths = append(paths, g.Path)
	}
	var emptied []string
	for _, path := range sortedSet(paths) {
		var err error
		switch i := slices.IndexFunc(v.grafts, func(g graft) bool { return g.Path == path }); {
		case path == "/":
			err = errors.New("hiding the root or a hidden path would hide all of '/': unmount the bind mount of '/' inside it")
		case within(path, v.Root):
		case !slices.Contains(v.covered, path):
			err = v.mountGraft(v.grafts[i])
		case v.inSight(path):
			var isFolder bool
			if isFolder, err = cover(path); isFolder {
				emptied = append(emptied, path)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := v.mountRoot(); err != nil {
		return err
	}
	// Only now, as they may have had to take mountpoints.
	for _, dir := range emptied {
		if err := seal(dir); err != nil {
			return err
		}
	}
	return nil
}

// inSight tells whether the view may still show the host's path.
func (v *view) inSight(path string) bool {
	_, grafted := v.graftAbove(path)
	return grafted || !withinAny(path, v.private) && !withinAny(path, []string{"/dev", "/proc"})
}

func (v *view) graftAbove(path string) (nearest graft, ok bool) {
	for _, g := range v.grafts {
		if g.Path != path && within(path, g.Path) && len(g.Path) > len(nearest.Path) {
			nearest, ok = g, true
		}
	}
	return nearest, ok
}

func (v *view) mountGraft(g graft) error {
	if above, _ := v.graftAbove(g.Path); g.Access == Fixed && above.Access != Layered {
		return nil // the folder has stayed read-only
	}
	isFolder, err := g.isFolder()
	if err != nil {
		return err
	}
	if err := v.makeMountpoint(g.Path, isFolder); err != nil {
		return err
	}
	return attach(g.tree, g.Path)
}

func (v *view) mountRoot() error {
	if err := v.makeMountpoint(v.Root, true); err != nil {
		return err
	}
	tree, err := mountContext(v.fuse[0], v.Root)
	if err != nil {
		return err
	}
	return attach(tree, v.Root)
}

// makeMountpoint is for a path in a private, covered or layered folder. In a layer, it clears away
// whatever an earlier command has left in its place, such as a symlink.
func (v *view) makeMountpoint(path string, isFolder bool) error {
	if path == "/" {
		return nil
	}
	if err := v.makeMountpoint(filepath.Dir(path), true); err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() == isFolder {
		return nil
	}
	if g, _ := v.graftAbove(path); err == nil && g.Access == Layered {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	if isFolder {
		return os.Mkdir(path, 0o755)
	}
	return pathError("create", path, unix.Mknod(path, unix.S_IFREG|0o600, 0))
}
