package autorun

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// host reads the host's files by their absolute paths, inside the tree and outside it. It never goes through the session's own mount.
type host struct {
	tree *tree.Tree
	// dir is the tree's path, and mountpoint that of the mount, or "".
	dir, mountpoint string
}

func (h host) absolute(path string) string { return filepath.Join(h.dir, path) }

// inTree makes an absolute path relative to the tree.
func (h host) inTree(path string) (string, bool) {
	if !hostpath.Within(path, h.dir) {
		return "", false
	}
	return hostpath.Relative(path, h.dir)
}

// access gives the path by which to open a file. There must be no symlink in path above its last name.
func (h host) access(path string) string {
	if inside, ok := h.inTree(path); ok {
		return h.tree.Path() + "/" + inside
	}
	if h.mountpoint != "" && hostpath.Within(path, h.mountpoint) {
		return ""
	}
	return path
}

// resolve follows path from the directory start. It gives where that ends, and every name on the way.
func (h host) resolve(start, path string) (end string, steps []string) {
	if filepath.IsAbs(path) {
		start = "/"
	}
	end, _ = hostpath.Walk(start, path, func(step hostpath.Step) (string, error) { // a loop ends nowhere
		steps = append(steps, step.Path)
		target, _ := os.Readlink(h.access(step.Path))
		return target, nil
	})
	return end, steps
}

// real gives where path leads from the directory start.
func (h host) real(start, path string) string {
	end, _ := h.resolve(start, path)
	return end
}

// realWithoutSymlinks is real for a path that passes no symlink in the tree. It gives "" for any other.
func (h host) realWithoutSymlinks(start, path string) string {
	end, steps := h.resolve(start, path)
	for _, step := range steps {
		if _, isInside := h.inTree(step); isInside && h.kind(step) == fs.ModeSymlink {
			return ""
		}
	}
	return end
}

// absent is the kind of a path at which nothing is.
const absent = fs.ModeIrregular

// kind gives the type bits of what is at path, without following it.
func (h host) kind(path string) fs.FileMode {
	info, err := os.Lstat(h.access(path))
	if err != nil {
		return absent
	}
	return info.Mode().Type()
}

func (h host) has(dir, name string) bool { return h.kind(filepath.Join(dir, name)) != absent }

func (h host) isExecutable(file string) bool {
	info, err := os.Lstat(h.access(file))
	return err == nil && info.Mode()&0o111 != 0
}

// isClosed reports whether the server may not read a directory of the tree.
func (h host) isClosed(dir string) bool {
	return unix.Access(h.access(h.absolute(dir)), unix.R_OK|unix.X_OK) == syscall.EACCES
}

// read gives the content of the small regular file that path leads to from start, or nil.
func (h host) read(start, path string) []byte {
	end := h.real(start, path)
	if end == "" || !h.kind(end).IsRegular() {
		return nil
	}
	file, err := os.OpenFile(h.access(end), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	text, _ := io.ReadAll(io.LimitReader(file, hold.MaxConfigSize))
	return text
}

// list gives the entries of a directory that has no symlink in its path, in no order.
func (h host) list(dir string) ([]fs.DirEntry, error) {
	file, err := os.OpenFile(h.access(dir), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return file.ReadDir(-1)
}

// expandHome replaces a leading ~/ by the user's home.
func expandHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, found := strings.CutPrefix(path, "~/"); found && err == nil {
		return home + "/" + rest
	}
	return path
}
