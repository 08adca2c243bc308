package controlfs

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/fsops/held"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Bin is the folder that holds the program, relative to the root.
const Bin = vfs.OwnFolder + "/bin"

// own is one of the sandbox's own files.
type own struct {
	path string
	mode uint32
	// text, if not nil, gives the file's content as it is now.
	text func(*Backend) string
}

var owns = []own{
	{path: query.File, mode: syscall.S_IFREG | 0o666}, // first, for its inode number
	{path: vfs.OwnFolder, mode: syscall.S_IFDIR | 0o555},
	{vfs.OwnFolder + "/README", syscall.S_IFREG | 0o444, (*Backend).readme},
	{vfs.OwnFolder + "/why", syscall.S_IFREG | 0o444, (*Backend).why},
	{path: Bin, mode: syscall.S_IFDIR | 0o555},
	{path: Bin + "/sandboxfs", mode: syscall.S_IFREG | 0o555},
}

// Backend is the root as the sandbox sees it, with the sandbox's own folder laid over it.
type Backend struct {
	*held.Backend
	// Confinement is nil under mount. Set it before the backend is served.
	Confinement *query.Confinement
	program     *os.File
	// blank is what the own files' attributes have in common.
	blank   vfs.Attr
	size    int64
	queries queries
}

// New serves the folder over next. Close it before the enforcer.
func New(next *held.Backend) (*Backend, error) {
	root, err := next.Peek(vfs.ChildRef{Path: "."})
	if err != nil {
		return nil, err
	}
	// Not its path, which an upgrade may give to another version.
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	size, err := program.Seek(0, io.SeekEnd)
	// A moment ago, so that the kernel may keep the program's pages from the start.
	started := vfs.Time{Sec: time.Now().Unix() - 1, Nsec: 1}
	blank := vfs.Attr{FileID: root.FileID, Owner: root.Owner, Nlink: 1, Blksize: root.Blksize, Atime: started, Mtime: started, Ctime: started}
	return &Backend{Backend: next, program: program, blank: blank, size: size, queries: newQueries()}, err
}

// Close releases the program.
func (b *Backend) Close() { _ = b.program.Close() }

// isOwn reports whether a path is the folder's to answer for, whatever the tree has there.
func isOwn(path string) bool {
	rest, ok := strings.CutPrefix(path, vfs.OwnFolder)
	return ok && (rest == "" || rest[0] == '/')
}

func (b *Backend) stat(path string) (vfs.Attr, error) {
	i := slices.IndexFunc(owns, func(o own) bool { return o.path == path })
	if i < 0 {
		return vfs.Attr{}, syscall.ENOENT
	}
	attr := b.blank
	attr.Ino, attr.Mode = query.FileInode+uint64(i), owns[i].mode
	switch {
	case owns[i].text != nil:
		attr.Size, attr.Volatile = int64(len(owns[i].text(b))), true
	case path == query.File:
		attr.Volatile = true
	case attr.IsRegular():
		attr.Size = b.size
	}
	attr.Blocks = (attr.Size + 511) / 512
	return attr, nil
}

// Lookup describes what has a name.
func (b *Backend) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	if isOwn(at.Path) {
		return b.stat(at.Path)
	}
	return b.Backend.Lookup(c, at)
}

// Peek is Lookup for the server's own use.
func (b *Backend) Peek(at vfs.ChildRef) (vfs.Attr, error) {
	if isOwn(at.Path) {
		return b.stat(at.Path)
	}
	return b.Backend.Peek(at)
}

// Stat describes a file that was looked up.
func (b *Backend) Stat(o vfs.NodeRef) (vfs.Attr, error) {
	if isOwn(o.Path) {
		return b.stat(o.Path)
	}
	return b.Backend.Stat(o)
}

// List leaves the folder out of the root's listing, so that git and tar never meet it.
func (b *Backend) List(c vfs.Caller, dir string) (entries []vfs.Entry, err error) {
	if !isOwn(dir) {
		entries, err = b.Backend.List(c, dir)
		return slices.DeleteFunc(entries, func(e vfs.Entry) bool { return dir == "." && e.Name == vfs.OwnFolder }), err
	}
	for i, o := range owns {
		if parent, name := vfs.Split(o.path); parent == dir {
			entries = append(entries, vfs.Entry{Name: name, Ino: query.FileInode + uint64(i), Kind: o.mode & syscall.S_IFMT})
		}
	}
	return entries, nil
}

// Folder opens dir, for describing its entries.
func (b *Backend) Folder(dir vfs.NodeRef) (vfs.Folder, error) {
	if isOwn(dir.Path) {
		return folder{b, dir.Path}, nil
	}
	return b.Backend.Folder(dir)
}

type folder struct {
	backend *Backend
	path    string
}

func (f folder) Stat(name string) (vfs.Attr, error) { return f.backend.stat(vfs.Join(f.path, name)) }
func (f folder) Close()                             {}

// SyncDir has nothing to do for the own folder.
func (b *Backend) SyncDir(dir string) error {
	if isOwn(dir) {
		return nil
	}
	return b.Backend.SyncDir(dir)
}

// GetXattr finds none on an own file.
func (b *Backend) GetXattr(c vfs.Caller, o vfs.NodeRef, name string, buf []byte) (int, error) {
	if isOwn(o.Path) {
		return 0, syscall.ENODATA
	}
	return b.Backend.GetXattr(c, o, name, buf)
}

// ListXattr finds none on an own file.
func (b *Backend) ListXattr(o vfs.NodeRef) ([]byte, error) {
	if isOwn(o.Path) {
		return nil, nil
	}
	return b.Backend.ListXattr(o)
}
