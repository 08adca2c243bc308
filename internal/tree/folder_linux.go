package tree

import (
	"bytes"
	"encoding/binary"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

type direntBuffer [32 << 10]byte

var direntBuffers = sync.Pool{New: func() any { return new(direntBuffer) }}

// ReadDir gives each entry of a folder to yield, until that returns false.
func (t *Tree) ReadDir(dir string, yield func(vfs.Entry) bool) error {
	fd, err := t.open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	buf := direntBuffers.Get().(*direntBuffer)
	defer direntBuffers.Put(buf)
	for {
		n, err := unix.Getdents(fd, buf[:])
		if n <= 0 {
			return err
		}
		for rest := buf[:n]; len(rest) > 0; {
			var e vfs.Entry
			e, rest = parseDirent(rest)
			if e.Name == "." || e.Name == ".." {
				continue
			}
			if e.Kind == 0 { // some filesystems do not list types
				var st unix.Stat_t
				if err := unix.Fstatat(fd, e.Name, &st, unix.AT_SYMLINK_NOFOLLOW); err == nil {
					e.Kind = st.Mode & unix.S_IFMT
				}
			}
			if !yield(e) {
				return nil
			}
		}
	}
}

// parseDirent reads one struct linux_dirent64, and returns the rest of buf. Package os is not used, as it hides the inode number.
func parseDirent(buf []byte) (vfs.Entry, []byte) {
	const sizeAt, typeAt, nameAt = 16, 18, 19
	size := binary.NativeEndian.Uint16(buf[sizeAt:])
	name, _, _ := bytes.Cut(buf[nameAt:size], []byte{0})
	return vfs.Entry{Name: string(name), Ino: binary.NativeEndian.Uint64(buf), Kind: uint32(buf[typeAt]) << 12}, buf[size:]
}

// Folder is an open directory, whose entries can be examined. Changing them takes a [WritableFolder].
type Folder struct {
	tree *Tree
	path string
	fd   int
}

func (t *Tree) openFolder(dir string) (Folder, error) {
	if dir == "." {
		return Folder{tree: t, path: dir, fd: t.root}, nil
	}
	fd, err := t.open(dir, unix.O_PATH|unix.O_DIRECTORY)
	return Folder{tree: t, path: dir, fd: fd}, err
}

func (t *Tree) openParent(path string) (dir Folder, name string, err error) {
	path, name = vfs.Split(path)
	switch {
	case len(path)+len(name) >= unix.PathMax-1:
		return dir, name, unix.ENAMETOOLONG
	case name == "..":
		return dir, name, unix.EINVAL
	}
	dir, err = t.openFolder(path)
	return dir, name, err
}

// Folder opens the directory at dir. It returns ESTALE if that is no longer the directory id, because the host has moved or
// replaced it.
func (t *Tree) Folder(dir string, id vfs.FileID) (*Folder, error) {
	f, err := t.openFolder(dir)
	return f.checkIdentity(id, err)
}

// FolderOf is Folder for the directory that contains at. It also returns the last name of at's path.
func (t *Tree) FolderOf(at vfs.ChildRef) (dir *Folder, name string, err error) {
	f, name, err := t.openParent(at.Path)
	dir, err = f.checkIdentity(at.Folder, err)
	return dir, name, err
}

// checkIdentity takes the result of opening f, and returns ESTALE unless f is the directory id.
func (f *Folder) checkIdentity(id vfs.FileID, err error) (*Folder, error) {
	if err == unix.ENOENT {
		return nil, unix.ESTALE
	}
	if err != nil || f.path == "." {
		return f, err
	}
	if attr, err := (File{fd: f.fd}).Stat(); err != nil || attr.FileID != id {
		f.Close()
		return nil, unix.ESTALE
	}
	return f, nil
}

// Stat describes an entry without following it.
func (f *Folder) Stat(name string) (vfs.Attr, error) {
	attr, err := f.lstat(name)
	if err == nil && attr.Dev != f.tree.dev && attr.IsDir() {
		err = f.tree.checkFilesystemOnce(vfs.Join(f.path, name), attr.Dev)
	}
	return attr, err
}

func (f *Folder) lstat(name string) (vfs.Attr, error) {
	var st unix.Stat_t
	err := unix.Fstatat(f.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	return attrOf(&st), err
}

// Ref returns an O_PATH descriptor of an entry.
func (f *Folder) Ref(name string) (File, error) {
	fd, err := openBeneath(f.fd, name, unix.O_PATH, 0)
	return File{fd: fd}, err
}

// Close releases the folder.
func (f *Folder) Close() {
	if f.fd != f.tree.root {
		_ = unix.Close(f.fd)
	}
}

// SyncDir makes a folder's entries durable.
func (t *Tree) SyncDir(dir string) error {
	fd, err := t.open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd) //nolint:errcheck // fsync has reported
	return unix.Fsync(fd)
}
