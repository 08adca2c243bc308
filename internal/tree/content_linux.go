package tree

import (
	"os"

	"golang.org/x/sys/unix"
)

// OpenAsOwner opens a regular file anew, for the server's own use. If its mode
// shuts out its owner, and that is the server, the mode is lifted for that moment.
func (f File) OpenAsOwner(flags int) (*os.File, error) {
	opened, err := f.Reopen(flags)
	if attr, statErr := f.Stat(); err == unix.EACCES && statErr == nil {
		if mode := attr.Mode &^ unix.S_IFMT; f.Chmod(mode|unix.S_IRUSR|unix.S_IWUSR) == nil {
			opened, err = f.Reopen(flags)
			_ = f.Chmod(mode) // it has just been allowed to
		}
	}
	if err != nil {
		return nil, err
	}
	return opened.OS(), nil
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
	file, err := ref.OpenAsOwner(unix.O_RDONLY)
	return file, attr.Size, err
}
