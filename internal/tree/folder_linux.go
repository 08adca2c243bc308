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
	fd, err := t.open(dir, unix.O_RDONLY|unix.O_DIRECTORY, 0)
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
			if e, rest = parseDirent(rest); e.Name == "." || e.Name == ".." {
				continue
			}
			if st := new(unix.Stat_t); e.Kind == 0 && unix.Fstatat(fd, e.Name, st, unix.AT_SYMLINK_NOFOLLOW) == nil {
				e.Kind = st.Mode & unix.S_IFMT // some filesystems do not list types
			}
			if !yield(e) {
				return nil
			}
		}
	}
}

// parseDirent reads one struct linux_dirent64. The os package would hide its inode number.
func parseDirent(buf []byte) (vfs.Entry, []byte) {
	const sizeAt, typeAt, nameAt = 16, 18, 19
	size := binary.NativeEndian.Uint16(buf[sizeAt:])
	name, _, _ := bytes.Cut(buf[nameAt:size], []byte{0})
	return vfs.Entry{Name: string(name), Ino: binary.NativeEndian.Uint64(buf), Kind: uint32(buf[typeAt]) << 12}, buf[size:]
}

// Folder describes many entries of one folder for the price of one walk.
type Folder struct {
	tree *Tree
	path string
	fd   int
}

// Folder opens dir.
func (t *Tree) Folder(dir string) (*Folder, error) {
	fd, err := t.open(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	return &Folder{t, dir, fd}, err
}

// Stat describes an entry without following it.
func (f *Folder) Stat(name string) (vfs.Attr, error) {
	var st unix.Stat_t
	err := unix.Fstatat(f.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	attr := attrOf(&st)
	if err == nil && attr.Dev != f.tree.dev && attr.IsDir() {
		err = f.tree.vetOnce(vfs.Join(f.path, name), attr.Dev)
	}
	return attr, err
}

// Close releases the folder.
func (f *Folder) Close() { _ = unix.Close(f.fd) }

// SyncDir makes a folder's entries durable.
func (t *Tree) SyncDir(dir string) error {
	fd, err := t.open(dir, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd) //nolint:errcheck // fsync has reported
	return unix.Fsync(fd)
}
