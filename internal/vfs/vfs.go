// Package vfs holds the values that pass between the FUSE protocol, the enforcer
// and the backing tree, so that none of the three needs to know the others.
//
// A path is clean, slash-separated and relative to the root, which is ".".
package vfs

import (
	"fmt"
	"syscall"
)

// OwnFolder is the name in the root under which the sandbox serves files of its own.
const OwnFolder = ".sandboxfs"

// UnmatchedName stands for a name that is not known. No pattern spells it out, since no name can have a zero byte.
const UnmatchedName = "\x00"

// ErrHidden is ENOENT for a name that is hidden, whose absence must not be cached: each attempt is recorded.
var ErrHidden = fmt.Errorf("hidden: %w", syscall.ENOENT)

// ErrRetry means that an operation has done nothing, and must be retried after the user answers or a file is closed. Linux does
// not use this errno.
const ErrRetry = syscall.Errno(511)

// Owner is a user and a group.
type Owner struct{ UID, GID uint32 }

// Caller is the thread that made a request. TID is 0 if the thread is outside the server's PID namespace.
type Caller struct {
	Owner
	TID uint32
	// Request is the kernel's number for the request.
	Request uint64
	// Purpose is set by the server, and never comes from the kernel.
	Purpose Purpose
	// SkipsHistory is set by the server as it saves a file that has secrets, of which history must get no copy.
	SkipsHistory bool
}

// Purpose marks an operation that is a step in holding a change. Package authz says how each is decided.
type Purpose uint8

// The purposes. An ordinary operation has none.
const (
	// ForCheckout is git's removal or creation of a private copy, where the rules keep it from changing the host's file.
	ForCheckout Purpose = iota + 1
	// ToReplace is the removal or the creation by which git gives a file of the host's new content.
	ToReplace
	// ForCopy moves content between a private copy and the host.
	ForCopy
)

// FileID is a file's identity on the host.
type FileID struct{ Dev, Ino uint64 }

// Time is a timestamp, in the full range that a filesystem can hold.
type Time struct{ Sec, Nsec int64 }

// Attr is what stat says of a file.
type Attr struct {
	FileID
	Owner
	Size, Blocks               int64
	Atime, Mtime, Ctime        Time
	Mode, Nlink, Rdev, Blksize uint32
	// Volatile is set for a file that changes by itself, so that neither its attributes nor its content may be cached.
	Volatile bool
	// Unbacked is set for an entry that the watched tree lacks, and that keeps its FileID if the tree gets it.
	Unbacked bool
}

// Kind is the file's type, as one of the S_IF constants.
func (a *Attr) Kind() uint32 { return a.Mode & syscall.S_IFMT }

// IsDir reports whether the file is a folder.
func (a *Attr) IsDir() bool { return a.Kind() == syscall.S_IFDIR }

// IsRegular reports whether the file is a regular one.
func (a *Attr) IsRegular() bool { return a.Kind() == syscall.S_IFREG }

// Entry is one name in a listing.
type Entry struct {
	Name string
	Ino  uint64
	Kind uint32
}

// NodeRef is a file that the kernel has looked up. If Path now leads to another
// file, or to none, operations on it answer ESTALE and the kernel looks again.
type NodeRef struct {
	Path string
	FileID
	Kind uint32
	// Node is the FUSE node id. It tells this name of the file from its other hard links, even after an unlink.
	Node uint64
	// Gone means that Path is only the last name that the file had.
	Gone bool
}

// ChildRef is a name in a folder that the kernel has looked up. If its path now runs
// through another folder, operations on it answer ESTALE.
type ChildRef struct {
	Path   string
	Folder FileID
}

// Is reports whether attr describes the same file as n.
func (n *NodeRef) Is(attr *Attr) bool { return n.FileID == attr.FileID && n.Kind == attr.Kind() }

// Child returns a reference to a name in the folder n.
func (n *NodeRef) Child(name string) ChildRef {
	return ChildRef{Path: Join(n.Path, name), Folder: n.FileID}
}

// CreateSpec describes something to be created. Mode includes its type.
type CreateSpec struct {
	Mode, Umask uint32
	// Target is set for a symlink.
	Target string
}

// SetAttr is a request to set metadata. Nil fields stay as they are.
type SetAttr struct {
	Mode, UID, GID *uint32
	Size           *int64
	// A time's Nsec may be UTIME_NOW.
	Atime, Mtime *Time
	// Through is the open file that ftruncate was called on.
	Through File
}

// Unlinked is a file that has just lost a name.
type Unlinked struct {
	Attr
	// File, if not nil, keeps the inode reachable until Close, and grants no access to it. An open that looked the name up just before
	// a rename must still succeed.
	File File
	// Replaced says that another file has taken the name.
	Replaced bool
}

// Close releases File, if there is one.
func (u *Unlinked) Close() {
	if u.File != nil {
		u.File.Close()
	}
}

// Renamed is what a rename did besides moving a name.
type Renamed struct {
	// Replaced is the file that lost its name, if any.
	Replaced *Unlinked
	// PolicyChanged says that what lies beneath a moved folder may now be treated differently.
	PolicyChanged bool
}

// Join is the path of name in the folder dir.
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Split gives a path's folder and its last name.
func Split(path string) (dir, name string) {
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == '/' {
			return path[:i], path[i+1:]
		}
	}
	return ".", path
}
