package tmpfile

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// content is the part of vfs.File that a spool file and a real file both have.
type content interface {
	Stat() (vfs.Attr, error)
	Read(c vfs.Caller, buf []byte, offset int64) (int, error)
	WriteAt(c vfs.Caller, data []byte, offset int64) (int, error)
	Allocate(c vfs.Caller, mode uint32, offset, size int64) error
	SeekRegion(offset int64, whence int) (int64, error)
	Sync(dataOnly bool) error
}

// spoolFile holds the content of a file until it is linked.
type spoolFile struct {
	content *os.File
	owner   vfs.Owner
	// hasSetTimes says that the program has chosen the times, so that the real file must get them too.
	hasSetTimes bool
}

func (s *spoolFile) fd() int { return int(s.content.Fd()) }

func (s *spoolFile) Stat() (vfs.Attr, error) {
	attr, err := tree.Borrow(s.content).Stat()
	attr.Owner = s.owner
	return attr, err
}

func (s *spoolFile) Read(_ vfs.Caller, buf []byte, offset int64) (int, error) {
	n, err := s.content.ReadAt(buf, offset)
	if err == io.EOF {
		return n, nil
	}
	return n, err
}

func (s *spoolFile) WriteAt(_ vfs.Caller, data []byte, offset int64) (int, error) {
	if offset != vfs.AtEnd {
		return s.content.WriteAt(data, offset)
	}
	n, err := unix.Pwritev2(s.fd(), [][]byte{data}, 0, unix.RWF_APPEND)
	return max(n, 0), err
}

func (s *spoolFile) Allocate(_ vfs.Caller, mode uint32, offset, size int64) error {
	return unix.Fallocate(s.fd(), mode, offset, size)
}

func (s *spoolFile) SeekRegion(offset int64, whence int) (int64, error) {
	return unix.Seek(s.fd(), offset, whence)
}

// Sync does nothing, since a file with no name does not outlast a crash.
func (*spoolFile) Sync(bool) error { return nil }

func (s *spoolFile) Close() { _ = s.content.Close() }

// setAttr ignores the owner, because the real file will be its creator's in any case.
func (s *spoolFile) setAttr(change vfs.SetAttr) (vfs.Attr, error) {
	if change.Mode != nil {
		if vfs.SetIDBits(*change.Mode) != 0 {
			return vfs.Attr{}, syscall.EPERM
		}
		if err := unix.Fchmod(s.fd(), *change.Mode); err != nil {
			return vfs.Attr{}, err
		}
	}
	if change.Size != nil {
		if err := s.content.Truncate(*change.Size); err != nil {
			return vfs.Attr{}, err
		}
	}
	if change.Atime != nil || change.Mtime != nil {
		s.hasSetTimes = true
		if err := unix.UtimesNanoAt(s.fd(), "", tree.Timespecs(change.Atime, change.Mtime), unix.AT_EMPTY_PATH); err != nil {
			return vfs.Attr{}, err
		}
	}
	return s.Stat()
}

// copyTo writes the whole content to dest.
func (s *spoolFile) copyTo(c vfs.Caller, dest vfs.File) error {
	const chunkSize = 1 << 20
	buf := make([]byte, chunkSize)
	for offset := int64(0); ; {
		n, err := s.Read(c, buf, offset)
		if n == 0 || err != nil {
			return err
		}
		if _, err := dest.WriteAt(c, buf[:n], offset); err != nil {
			return err
		}
		offset += int64(n)
	}
}
