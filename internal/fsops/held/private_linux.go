package held

import (
	"os"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// maxPrivateSize bounds each private file, and maxPrivateNames the files and temporaries in one folder.
	maxPrivateSize  = 1 << 20
	maxPrivateNames = 32
	// abandonedAfter is the age at which a temporary can no longer belong to a save in a parallel run.
	abandonedAfter = time.Hour
)

// OpenPrivate opens the tree of private copies at dir, and makes the folders that files need in it.
func OpenPrivate(dir string, files []string) (*authz.Private, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // nothing is written through it
	for _, file := range files {
		folder, _ := vfs.Split(file)
		if err := root.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	t, err := tree.Open(dir)
	if err != nil {
		return nil, err
	}
	private := &authz.Private{Tree: t, Files: files}
	for _, file := range files {
		folder, _ := vfs.Split(file)
		removeAbandoned(private, root, folder)
	}
	return private, nil
}

// removeAbandoned removes the temporaries that killed runs have left, which would use up maxPrivateNames.
func removeAbandoned(private *authz.Private, root *os.Root, folder string) {
	_ = private.Tree.ReadDir(folder, func(e vfs.Entry) bool {
		path := vfs.Join(folder, e.Name)
		info, err := root.Lstat(path)
		if err == nil && private.IsTemporary(path) && time.Since(info.ModTime()) > abandonedAfter {
			_ = root.Remove(path) // a parallel run may have been first
		}
		return true
	})
}

// privateFile is an open private copy. It refuses writes beyond maxPrivateSize.
type privateFile struct {
	vfs.File
	router *router
	path   string
}

func (f *privateFile) WriteAt(c vfs.Caller, data []byte, offset int64) (int, error) {
	start := offset
	if offset == vfs.AtEnd {
		attr, err := f.Stat()
		if err != nil {
			return 0, err
		}
		start = attr.Size
	}
	if err := f.router.checkSize(c, authz.Write, f.path, start+int64(len(data))); err != nil {
		return 0, err
	}
	return f.File.WriteAt(c, data, offset)
}

// Allocate is declined, since some of its modes grow a file by more than they are asked for. posix_fallocate then falls back to writing.
func (*privateFile) Allocate(vfs.Caller, uint32, int64, int64) error { return syscall.EOPNOTSUPP }

// Passthrough is off, because writes would bypass the size check in WriteAt.
func (*privateFile) Passthrough() bool { return false }
