//go:build !linux

package tree

import (
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Tree is a directory that is only read, with the user's own rights.
type Tree struct{ dir string }

// Open opens the directory at an absolute path.
func Open(dir string) (*Tree, error) { return &Tree{dir: dir}, nil }

// Path returns a path that leads to the root.
func (t *Tree) Path() string { return t.dir }

// Close releases the root.
func (t *Tree) Close() {}

// Stat describes path without following it.
func (t *Tree) Stat(path string) (vfs.Attr, error) { return t.lstat(path) }

func (t *Tree) lstat(path string) (vfs.Attr, error) {
	var st unix.Stat_t
	err := unix.Lstat(filepath.Join(t.dir, path), &st)
	return attrOf(&st), err
}

// Readlink gives a symlink's target.
func (t *Tree) Readlink(path string) (string, error) { return os.Readlink(filepath.Join(t.dir, path)) }

// ReadDir gives each entry of a folder to yield, until that returns false.
func (t *Tree) ReadDir(dir string, yield func(vfs.Entry) bool) error {
	entries, err := os.ReadDir(filepath.Join(t.dir, dir))
	for _, e := range entries {
		if attr, err := t.lstat(vfs.Join(dir, e.Name())); err == nil && !yield(vfs.Entry{Name: e.Name(), Ino: attr.Ino, Kind: attr.Kind()}) {
			break
		}
	}
	return err
}

// OpenReader opens a file to be read from its start.
func (t *Tree) OpenReader(path string) (io.ReadCloser, vfs.Attr, error) {
	attr, err := t.lstat(path)
	if err != nil {
		return nil, attr, err
	}
	file, err := os.OpenFile(filepath.Join(t.dir, path), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	return file, attr, err
}

// HasXattr always returns true, for "cannot tell". It is needed only for a process in a mount, which needs Linux.
func (t *Tree) HasXattr(string, string) bool { return true }

// OpenContent opens the regular file at path to be read, and gives its size.
func (t *Tree) OpenContent(path string) (*os.File, int64, error) {
	file, attr, err := t.OpenReader(path)
	if err != nil {
		return nil, 0, err
	}
	return file.(*os.File), attr.Size, nil
}
