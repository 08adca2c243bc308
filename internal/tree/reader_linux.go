package tree

import (
	"io"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// reader is cheaper than an os.File, which would try to register with the poller.
type reader struct{ File }

// OpenReader opens a file to be read from its start.
func (t *Tree) OpenReader(path string) (io.ReadCloser, vfs.Attr, error) {
	file, err := t.OpenFile(path, unix.O_RDONLY)
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	attr, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, attr, err
	}
	return reader{file}, attr, nil
}

func (r reader) Read(buf []byte) (int, error) {
	n, err := unix.Read(r.fd, buf)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (r reader) Close() error { return unix.Close(r.fd) }

// HasXattr reports whether a file has an extended attribute, or whether that cannot be told.
func (t *Tree) HasXattr(path, name string) bool {
	ref, err := t.Ref(path)
	if err != nil {
		return true
	}
	defer ref.Close()
	_, err = ref.GetXattr(name, nil)
	return err != unix.ENODATA && err != unix.EOPNOTSUPP
}
