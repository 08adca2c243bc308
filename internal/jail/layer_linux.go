package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// layer makes a Layered grant's mount. Failing that it tries a layer in memory, and then leaves the
// folder read-only, which it notes in g. The command gains nothing by either, and the user is told.
func (v *view) layer(g *Grant, bench *workbench) (int, error) {
	mask, err := v.mask(g.source(), bench)
	if err != nil {
		return 0, err
	}
	tree, onDisk := overlay(*g, mask)
	if onDisk == nil {
		return tree, nil
	}
	if g.Layer, err = bench.folder(); err != nil {
		return 0, err
	}
	if tree, err = overlay(*g, mask); err == nil {
		v.forgetful = append(v.forgetful, quote.Single(g.Path))
		return tree, nil
	}
	warn(fmt.Sprintf("%s stays read-only, as no private layer can be laid over it (%v); check for the overlay module, and for mounts beneath it", quote.Single(g.Path), err))
	g.Access = Readable
	return cloneTree(g.source(), Readable)
}

// mask makes a lower layer that takes the covered paths out of dir. A cover would not do: the
// command could rename the file beneath it, and read the copy in the next run.
func (v *view) mask(dir string, bench *workbench) (string, error) {
	mask, err := bench.folder()
	if err != nil {
		return "", err
	}
	var masked []string
	for _, path := range v.covered {
		if path == dir || !within(path, dir) || withinAny(path, masked) {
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

func overlay(g Grant, mask string) (int, error) {
	upper, work := Upper(g.Layer), filepath.Join(g.Layer, "work")
	if err := errors.Join(tidy(work), os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700)); err != nil {
		return 0, err
	}
	// Descriptors spare the escaping of commas and colons, and the limit on an option's length.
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
	if err := tidy(work); err != nil {
		return 0, err
	}
	return mountLayers(context, g)
}

// tidy removes the mark with which a volatile mount bars the next one, and the
// mode 0 that would keep the user from deleting the layer.
func tidy(work string) error {
	inner := filepath.Join(work, "work")
	if err := os.Chmod(inner, 0o700); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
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
	if err = unix.Fstatfs(tree, &st); err == nil && st.Flags&unix.ST_RDONLY != 0 {
		err = unix.EROFS
	}
	if err != nil {
		closeAll(tree)
	}
	return tree, err
}

// Upper is the folder in which a layer keeps its files.
func Upper(layer string) string { return filepath.Join(layer, "upper") }
