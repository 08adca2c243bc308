package enforce

import (
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Entry is a name in an open directory. Only [Enforcer.OpenEntry] makes one, so its path is always that of the name.
type Entry struct {
	dir  *tree.Folder
	name string
	path string
}

// OpenEntry opens the directory that holds at. Nothing need have the name.
func (e *Enforcer) OpenEntry(at vfs.ChildRef) (Entry, error) {
	dir, name, err := e.tree.FolderOf(at)
	return Entry{dir: dir, name: name, path: at.Path}, err
}

// Stat describes what has the name.
func (n Entry) Stat() (vfs.Attr, error) { return n.dir.Stat(n.name) }

// Close closes the directory.
func (n Entry) Close() { n.dir.Close() }
