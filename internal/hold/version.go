package hold

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// The limits on what is held for one tree.
const (
	MaxFileSize  = 32 << 20
	MaxTotalSize = 512 << 20
	MaxEntries   = 50_000
)

// ErrTooLarge is the error for a file of more than MaxFileSize.
const ErrTooLarge = syscall.EFBIG

// Version is what a path holds. The zero Version is nothing.
type Version struct {
	// Kind is one of the S_IF constants, and Mode has the permission bits.
	Kind uint32 `json:"kind,omitempty"`
	Mode uint32 `json:"mode,omitempty"`
	// Data is a file's content, or a symlink's target.
	Data []byte `json:"data,omitempty"`
}

// Exists reports whether there is anything.
func (v Version) Exists() bool { return v.Kind != 0 }

// IsFile reports whether it is a regular file.
func (v Version) IsFile() bool { return v.Kind == syscall.S_IFREG }

// IsDir reports whether it is a directory.
func (v Version) IsDir() bool { return v.Kind == syscall.S_IFDIR }

// IsExecutable reports whether it is a file that its owner can run.
func (v Version) IsExecutable() bool { return v.IsFile() && v.Mode&syscall.S_IXUSR != 0 }

// Equal reports whether two versions are the same in kind, mode and data.
func (v Version) Equal(other Version) bool {
	return v.Kind == other.Kind && v.Mode == other.Mode && bytes.Equal(v.Data, other.Data)
}

// Digest identifies the version. It is "" for nothing.
func (v Version) Digest() string {
	if !v.Exists() {
		return ""
	}
	return fmt.Sprintf("%o:%x", v.Kind|v.Mode, sha256.Sum256(v.Data))
}

// Read gives what a tree has at path.
func Read(t *tree.Tree, path string) (Version, error) {
	attr, err := t.Stat(path)
	if isAbsent(err) {
		return Version{}, nil
	}
	if err != nil {
		return Version{}, err
	}
	v := Version{Kind: attr.Kind(), Mode: attr.Mode &^ syscall.S_IFMT}
	switch v.Kind {
	case syscall.S_IFLNK:
		target, err := t.Readlink(path)
		return Version{Kind: v.Kind, Data: []byte(target)}, err
	case syscall.S_IFREG:
		v.Data, err = readContent(t, path)
	}
	return v, err
}

func readContent(t *tree.Tree, path string) ([]byte, error) {
	file, size, err := t.OpenContent(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	if size > MaxFileSize {
		return nil, ErrTooLarge
	}
	return io.ReadAll(io.LimitReader(file, MaxFileSize))
}

// isAbsent reports whether an error says that a path leads nowhere.
func isAbsent(err error) bool {
	return err == syscall.ENOENT || err == syscall.ESTALE || err == syscall.ENOTDIR
}
