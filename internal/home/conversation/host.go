package conversation

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// hostFolder is the path of an agent's folder on the host. Its methods are the only access to that folder.
//
// The folder and its direct entries may be symlinks, which only the person can have made. No deeper symlink
// is followed: a sandbox that was once allowed to write there could have pointed one at a secret.
type hostFolder string

func (h hostFolder) openPath(name string, flags int) (*os.File, error) {
	fullPath := filepath.Join(string(h), name)
	flags |= unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC
	components := strings.Split(name, "/")
	fd, err := unix.Open(filepath.Join(string(h), components[0]), flags, 0)
	for _, component := range components[1:] {
		if err != nil {
			break
		}
		parent := fd
		fd, err = unix.Openat(parent, component, flags|unix.O_NOFOLLOW, 0)
		_ = unix.Close(parent)
	}
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		err = fs.ErrNotExist // A symlink counts as absent.
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: fullPath, Err: err}
	}
	return os.NewFile(uintptr(fd), fullPath), nil
}

// open opens a regular file for reading.
func (h hostFolder) open(name string) (*os.File, fs.FileInfo, error) {
	return requireRegular(h.openPath(name, 0))
}

// read returns the content of a regular file of at most limit bytes.
func (h hostFolder) read(name string, limit int64) ([]byte, error) {
	file, _, err := h.open(name)
	if err != nil {
		return nil, err
	}
	defer closeReader(file)
	return readAtMost(file, limit)
}

// list returns a directory's entries. An absent directory has none.
func (h hostFolder) list(directory string) ([]fs.DirEntry, error) {
	file, err := h.openPath(directory, unix.O_DIRECTORY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer closeReader(file)
	return file.ReadDir(-1)
}

// walk returns the regular files beneath a directory, by their paths from that directory.
func (h hostFolder) walk(directory string) ([]string, error) {
	entries, err := h.list(directory)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
		if !entry.IsDir() {
			continue
		}
		children, err := h.walk(path.Join(directory, entry.Name()))
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			names = append(names, path.Join(entry.Name(), child))
		}
	}
	return names, nil
}

// version returns the version of a regular file, or "" if it cannot be opened.
func (h hostFolder) version(name string) string {
	file, info, err := h.open(name)
	if err != nil {
		return ""
	}
	closeReader(file)
	return fileVersion(info)
}
