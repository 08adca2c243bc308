package home

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// MaxFile is the largest file that is copied or merged, in bytes.
const MaxFile = 32 << 20

var errNotRegular = errors.New("it is not a regular file")

// Folder is one of the private folders, open for the host to put files in.
type Folder struct {
	Root *os.Root
	// Records is a folder out of the sandbox's reach, which may not exist yet.
	Records string
	store   *Store
}

// OpenFolder creates a private folder if it is absent. path comes from one of the store's methods.
func (s *Store) OpenFolder(path string) (*Folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	// A sandbox can change the mode of its own folder, which would lock the next run out.
	if err := os.Chmod(path, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	name, _ := filepath.Rel(s.dir, path) // both are absolute
	return &Folder{Root: root, Records: filepath.Join(s.dir, "records", name), store: s}, nil
}

// Close releases the folder.
func (f *Folder) Close() { _ = f.Root.Close() }

// readFlags keep a named pipe from blocking the open.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY

// ReadHostFile reads a regular file of at most MaxFile bytes.
func ReadHostFile(path string) ([]byte, error) { return readRegular(os.OpenFile(path, readFlags, 0)) }

// Read reads a regular file of at most MaxFile bytes in the folder.
func (f *Folder) Read(name string) ([]byte, error) {
	return readRegular(f.Root.OpenFile(name, readFlags, 0))
}

// readRegular reads and closes a regular file, given the results of opening it. On success the content is never nil.
func readRegular(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	content := bytes.NewBuffer(make([]byte, 0, min(info.Size(), MaxFile)+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, MaxFile+1)); err != nil {
		return nil, err
	}
	if content.Len() > MaxFile {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxFile>>20)
	}
	return content.Bytes(), nil
}

// Write replaces a file in one step, since a parallel run may be reading it.
func (f *Folder) Write(name string, content []byte) error {
	dir := filepath.Dir(name)
	if err := f.Root.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temporary := filepath.Join(dir, ".sandboxfs-"+rand.Text())
	file, err := f.Root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = f.Root.Rename(temporary, name)
	}
	if err != nil {
		_ = f.Root.Remove(temporary)
	}
	return err
}

// RemoveMountpoint removes the empty file, empty folder or symlink that a grant has left at name,
// and then each folder above that is empty.
func (f *Folder) RemoveMountpoint(name string) {
	if info, err := f.Root.Lstat(name); err != nil || info.Mode().IsRegular() && info.Size() > 0 {
		return
	}
	for name != "." && f.Root.Remove(name) == nil {
		name = filepath.Dir(name)
		if info, err := f.Root.Lstat(name); err != nil || !info.IsDir() {
			return
		}
	}
}

// writeRecord atomically saves the content, or the fingerprint, that a file had when it was last the same on both sides.
func writeRecord(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporary := filepath.Dir(path) + ".new" // the caller holds the store's lock
	if err := os.WriteFile(temporary, content, 0o600); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
