package history

import (
	"slices"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxXattrSize is the kernel's limit on one attribute's value.
const maxXattrSize = 64 << 10

// readFileState reads the metadata of a file in t. It leaves out the extended attributes that this user may not read.
func readFileState(t *tree.Tree, file tree.File, attr *vfs.Attr) *fileState {
	s := &fileState{
		stamp:   stamp{Mode: attr.Mode, Size: attr.Size, Mtime: timestampOf(attr.Mtime)},
		inodeID: inodeID{Dev: attr.Dev, Ino: attr.Ino, Born: timestampOf(file.Born())},
		UID:     attr.UID,
		GID:     attr.GID,
		Links:   attr.Nlink,
		Atime:   timestampOf(attr.Atime),
		Ctime:   timestampOf(attr.Ctime),
	}
	if attr.Dev == t.Device() {
		s.Dev = 0
	}
	if attr.Kind() == syscall.S_IFLNK {
		target, _ := file.Readlink() // this cannot fail on a descriptor of a symlink
		s.Target = quote.Text(target)
		return s
	}
	for _, name := range xattrNames(file) {
		value := make([]byte, maxXattrSize)
		if n, err := file.GetXattr(name, value); err == nil {
			s.Xattrs = append(s.Xattrs, xattr{Name: quote.Text(name), Value: slices.Clone(value[:n])})
		}
	}
	return s
}

// xattrNames lists, in order, the file's extended attributes that a sandbox can change. Undo need not restore the others, since
// the system sets them on a new file.
func xattrNames(file tree.File) (names []string) {
	list, _ := file.ListXattr() // an error means that the filesystem has no extended attributes
	for name := range strings.SplitSeq(string(list), "\x00") {
		if vfs.IsChangeableXattr(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// isAbsent reports whether an error means that nothing is at a path. Package tree returns ESTALE when a file or a symlink is where
// the path needs a folder.
func isAbsent(err error) bool { return err == syscall.ENOENT || err == syscall.ESTALE }
