package history

import (
	"slices"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxXattr is the kernel's limit on one attribute's value.
const maxXattr = 64 << 10

// stateOf describes a file of t. Attributes that this user may not read are left out.
func readFileState(t *tree.Tree, file tree.File, attr *vfs.Attr) *fileState {
	s := &fileState{
		stamp:   stamp{attr.Mode, attr.Size, timestampOf(attr.Mtime)},
		inodeID: inodeID{attr.Dev, attr.Ino, timestampOf(file.Born())},
		UID:     attr.UID, GID: attr.GID, Links: attr.Nlink, Atime: timestampOf(attr.Atime), Ctime: timestampOf(attr.Ctime),
	}
	if attr.Dev == t.Device() {
		s.Dev = 0
	}
	if attr.Kind() == syscall.S_IFLNK {
		target, _ := file.Readlink() // it cannot fail on a symlink that is held
		s.Target = quote.Text(target)
		return s
	}
	for _, name := range xattrNames(file) {
		value := make([]byte, maxXattr)
		if n, err := file.GetXattr(name, value); err == nil {
			s.Xattrs = append(s.Xattrs, xattr{quote.Text(name), slices.Clone(value[:n])})
		}
	}
	return s
}

// xattrNames are those that a sandbox can change. The system gives a new file its others.
func xattrNames(file tree.File) (names []string) {
	list, _ := file.ListXattr() // the filesystem has none
	for name := range strings.SplitSeq(string(list), "\x00") {
		if strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl_") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// absent reports whether an error says that nothing is at a path. ESTALE is the
// tree's word for a file or a symlink where a folder should be.
func isAbsent(err error) bool { return err == syscall.ENOENT || err == syscall.ESTALE }
