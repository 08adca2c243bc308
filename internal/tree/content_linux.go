package tree

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// OpenAsOwner reopens a regular file for the server to read. If the mode denies its owner that, it adds the read bit for the open.
func (f File) OpenAsOwner() (*os.File, error) {
	opened, err := f.reopenAsOwner(unix.O_RDONLY, unix.S_IRUSR)
	if err != nil {
		return nil, err
	}
	return opened.toOS(), nil
}

// OpenToRead is OpenAsOwner that never changes the mode.
func (f File) OpenToRead() (*os.File, error) {
	opened, err := f.Reopen(unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return opened.toOS(), nil
}

// Borrow returns a File that shares an os.File's descriptor. Close only the os.File.
func Borrow(opened *os.File) File { return File{fd: int(opened.Fd())} }

func (f File) reopenAsOwner(flags int, ownerBits uint32) (opened File, err error) {
	err = f.AsOwner(ownerBits, func() (err error) {
		opened, err = f.Reopen(flags)
		return err
	})
	return opened, err
}

// AsOwner calls act. If that gets EACCES because the file's mode lacks ownerBits, it sets them, calls act again, and restores the mode.
func (f File) AsOwner(ownerBits uint32, act func() error) error {
	err := act()
	if err != unix.EACCES {
		return err
	}
	attr, statErr := f.Stat()
	mode := attr.Mode &^ unix.S_IFMT
	if statErr != nil || mode&ownerBits == ownerBits || f.chmod(mode|ownerBits) != nil {
		return err
	}
	err = act()
	return cmp.Or(err, f.chmod(mode))
}

// OpenContent opens the regular file at path for the server to read, and gives its size.
func (t *Tree) OpenContent(path string) (*os.File, int64, error) {
	ref, err := t.Ref(path)
	if err != nil {
		return nil, 0, err
	}
	defer ref.Close()
	attr, err := ref.Stat()
	if err != nil || !attr.IsRegular() {
		return nil, 0, unix.ESTALE
	}
	file, err := ref.OpenAsOwner()
	return file, attr.Size, err
}
