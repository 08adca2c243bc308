package controlfs

import (
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/fsops/placeholder"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Bin is the directory that holds the sandboxfs program, relative to the root.
const Bin = vfs.OwnFolder + "/bin"

// controlFile is the control directory, or a file or directory in it.
type controlFile struct {
	path string
	mode uint32
	// text, if not nil, returns the file's current content.
	text func(*Backend) string
}

// controlFiles lists them all. Each one's inode number is query.FileInode plus its index, so the query file must be first.
var controlFiles = []controlFile{
	{path: query.File, mode: syscall.S_IFREG | 0o666},
	{path: vfs.OwnFolder, mode: syscall.S_IFDIR | 0o555},
	{path: vfs.OwnFolder + "/README", mode: syscall.S_IFREG | 0o444, text: (*Backend).readmeText},
	{path: vfs.OwnFolder + "/why", mode: syscall.S_IFREG | 0o444, text: (*Backend).whyText},
	{path: Bin, mode: syscall.S_IFDIR | 0o555},
	{path: Bin + "/sandboxfs", mode: syscall.S_IFREG | 0o555},
}

// indexOf returns the index of path in controlFiles, or -1.
func indexOf(path string) int {
	return slices.IndexFunc(controlFiles, func(f controlFile) bool { return f.path == path })
}

// Backend is the root as the sandbox sees it. It answers for the control directory, and passes every other path on.
type Backend struct {
	*placeholder.Backend
	// Confinement is nil under mount. Set it before the backend is served.
	Confinement *query.Confinement
	// program is the running executable, which is served as bin/sandboxfs.
	program     *os.File
	programSize int64
	// baseAttr has the attributes that all the control files share.
	baseAttr vfs.Attr
	limits   *queryLimits
}

// New serves the control directory in front of next. Close it before the enforcer.
func New(next *placeholder.Backend) (*Backend, error) {
	root, err := next.Peek(vfs.ChildRef{Path: "."})
	if err != nil {
		return nil, err
	}
	// Do not open the program by its path, where an upgrade may have put another version.
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	size, err := program.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, program.Close())
	}
	// The timestamps lie a second in the past, so that the kernel may cache the program's pages from the first open.
	started := vfs.Time{Sec: time.Now().Unix() - 1, Nsec: 1}
	return &Backend{
		Backend:     next,
		program:     program,
		programSize: size,
		limits:      newQueryLimits(),
		baseAttr: vfs.Attr{
			FileID:  root.FileID,
			Owner:   root.Owner,
			Nlink:   1,
			Blksize: root.Blksize,
			Atime:   started,
			Mtime:   started,
			Ctime:   started,
		},
	}, nil
}

// Close closes the program's file.
func (b *Backend) Close() { _ = b.program.Close() }

// isControlPath reports whether path is the control directory or lies in it. Whatever the backing tree has there is never served.
func isControlPath(path string) bool { return hostpath.Within(path, vfs.OwnFolder) }

// stat returns the attributes of a control path.
func (b *Backend) stat(path string) (vfs.Attr, error) {
	i := indexOf(path)
	if i < 0 {
		return vfs.Attr{}, syscall.ENOENT
	}
	f := controlFiles[i]
	attr := b.baseAttr
	attr.Ino = query.FileInode + uint64(i)
	attr.Mode = f.mode
	switch {
	case f.text != nil:
		attr.Size = int64(len(f.text(b)))
		attr.Volatile = true
	case path == query.File:
		attr.Volatile = true
	case attr.IsRegular():
		attr.Size = b.programSize
	}
	attr.Blocks = (attr.Size + 511) / 512
	return attr, nil
}

// Lookup returns the attributes of a directory entry.
func (b *Backend) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	if isControlPath(at.Path) {
		return b.stat(at.Path)
	}
	return b.Backend.Lookup(c, at)
}

// Peek is Lookup for the server's own use.
func (b *Backend) Peek(at vfs.ChildRef) (vfs.Attr, error) {
	if isControlPath(at.Path) {
		return b.stat(at.Path)
	}
	return b.Backend.Peek(at)
}

// Stat describes a file that was looked up.
func (b *Backend) Stat(o vfs.NodeRef) (vfs.Attr, error) {
	if isControlPath(o.Path) {
		return b.stat(o.Path)
	}
	return b.Backend.Stat(o)
}

// List returns a directory's entries. It leaves the control directory out of the root's, so that git and tar never see it.
func (b *Backend) List(c vfs.Caller, dir string) ([]vfs.Entry, error) {
	if isControlPath(dir) {
		return listControlDir(dir), nil
	}
	entries, err := b.Backend.List(c, dir)
	if dir == "." {
		entries = slices.DeleteFunc(entries, func(e vfs.Entry) bool { return e.Name == vfs.OwnFolder })
	}
	return entries, err
}

func listControlDir(dir string) []vfs.Entry {
	var entries []vfs.Entry
	for i, f := range controlFiles {
		if parent, name := vfs.Split(f.path); parent == dir {
			entries = append(entries, vfs.Entry{Name: name, Ino: query.FileInode + uint64(i), Kind: f.mode & syscall.S_IFMT})
		}
	}
	return entries
}

// Folder opens dir, for describing its entries.
func (b *Backend) Folder(dir vfs.NodeRef) (vfs.Folder, error) {
	if isControlPath(dir.Path) {
		return openDir{backend: b, path: dir.Path}, nil
	}
	return b.Backend.Folder(dir)
}

// openDir is an open control directory.
type openDir struct {
	backend *Backend
	path    string
}

func (f openDir) Stat(name string) (vfs.Attr, error) { return f.backend.stat(vfs.Join(f.path, name)) }
func (f openDir) Close()                             {}

// SyncDir makes a directory's entries durable. It has nothing to do for a control directory.
func (b *Backend) SyncDir(dir string) error {
	if isControlPath(dir) {
		return nil
	}
	return b.Backend.SyncDir(dir)
}

// GetXattr reads an extended attribute. A control file has none.
func (b *Backend) GetXattr(c vfs.Caller, o vfs.NodeRef, name string, buf []byte) (int, error) {
	if isControlPath(o.Path) {
		return 0, syscall.ENODATA
	}
	return b.Backend.GetXattr(c, o, name, buf)
}

// ListXattr lists the extended attributes. A control file has none.
func (b *Backend) ListXattr(o vfs.NodeRef) ([]byte, error) {
	if isControlPath(o.Path) {
		return nil, nil
	}
	return b.Backend.ListXattr(o)
}
