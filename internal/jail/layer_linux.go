package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// layer creates the overlay mount for a Layered grant. If the upper layer cannot be on disk, it tries one in memory.
// If that fails too, it binds the directory read-only and sets g.Access to Readable.
// Neither fallback gives the command more access, and the user is warned of both.
func (v *view) layer(g *Grant, staging *stagingTmpfs) (int, error) {
	mask, err := v.mask(g.source(), staging)
	if err != nil {
		return 0, err
	}
	tree, err := overlay(*g, mask)
	if err == nil {
		return tree, nil
	}
	g.Layer, err = staging.folder()
	if err != nil {
		return 0, err
	}
	tree, err = overlay(*g, mask)
	if err == nil {
		v.memoryOnly = append(v.memoryOnly, quote.Single(g.Path))
		return tree, nil
	}
	warn(fmt.Sprintf("%s stays read-only, as no private layer can be laid over it (%v); "+
		"check for the overlay module, and for mounts beneath it", quote.Single(g.Path), err))
	g.Access = Readable
	return cloneTree(g.source(), Readable)
}

// mask creates a lower layer with a whiteout for each covered path in dir. Mounting over the path would not be enough:
// the command could rename the file beneath that mount, and read the copied-up file in the next run.
func (v *view) mask(dir string, staging *stagingTmpfs) (string, error) {
	mask, err := staging.folder()
	if err != nil {
		return "", err
	}
	var masked []string
	for _, path := range v.covered {
		if path == dir || !hostpath.Within(path, dir) || hostpath.WithinAny(path, masked) {
			continue
		}
		whiteout := rebase(path, dir, mask)
		if err := os.MkdirAll(filepath.Dir(whiteout), 0o700); err != nil {
			return "", err
		}
		if err := unix.Mknod(whiteout, unix.S_IFCHR, 0); err != nil {
			return "", pathError("mask", path, err)
		}
		masked = append(masked, path)
	}
	return mask, nil
}

// overlay returns a detached overlayfs mount. Its layers, from the top, are g.Layer, mask, any g.SharedLayer, and the host's directory.
func overlay(g Grant, mask string) (int, error) {
	upper := Upper(g.Layer)
	work := filepath.Join(g.Layer, "work")
	if err := errors.Join(resetWorkDir(work), os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700)); err != nil {
		return 0, err
	}
	// Name the layers by /proc/self/fd links. Real paths would need commas and colons escaped, and could exceed an option's maximum length.
	paths := []string{upper, work, g.source()}
	if g.SharedLayer != "" {
		paths = []string{upper, work, Upper(g.SharedLayer), g.source()}
	}
	var links []string
	for _, path := range paths {
		fd, err := openExact(path)
		if err != nil {
			return 0, err
		}
		defer closeAll(fd)
		links = append(links, fdLink(fd))
	}
	context, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer closeAll(context)
	err = errors.Join(
		unix.FsconfigSetFlag(context, "userxattr"),
		unix.FsconfigSetString(context, "index", "off"), // it would tie the layer to one lower folder
		unix.FsconfigSetString(context, "lowerdir", mask+":"+strings.Join(links[2:], ":")),
		unix.FsconfigSetString(context, "upperdir", links[0]),
		unix.FsconfigSetString(context, "workdir", links[1]),
		unix.FsconfigSetFlag(context, "volatile"), // unmounting would otherwise flush the state directory's whole filesystem
	)
	if err != nil {
		return 0, err
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return 0, err
	}
	if err := resetWorkDir(work); err != nil {
		return 0, err
	}
	return mountLayers(context, g)
}

// resetWorkDir removes the "incompat" marker, which a volatile mount leaves to block the next mount.
// It also resets the inner work directory's mode of 0, which would keep the user from deleting the layer.
func resetWorkDir(work string) error {
	inner := filepath.Join(work, "work")
	err := os.Chmod(inner, 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(inner, "incompat"))
}

func mountLayers(context int, g Grant) (int, error) {
	tree, err := mountContext(context, g.Path)
	if err != nil {
		return 0, err
	}
	// Where it cannot use its work folder, overlayfs mounts read-only and reports success.
	var st unix.Statfs_t
	err = unix.Fstatfs(tree, &st)
	if err == nil && st.Flags&unix.ST_RDONLY != 0 {
		err = unix.EROFS
	}
	if err != nil {
		closeAll(tree)
	}
	return tree, err
}

// Upper is the folder in which a layer keeps its files.
func Upper(layer string) string { return filepath.Join(layer, "upper") }
