package authz

import "github.com/sandboxfs/sandboxfs/internal/vfs"

// Kind is the type of an operation.
type Kind uint8

// The kinds. CopyFrom and CopyInto are the two ends of copy_file_range. SetAttr stands for any change of metadata, where it is refused unseen.
const (
	Lookup Kind = iota + 1
	ReadDir
	Open
	Create
	Mkdir
	Symlink
	Mknod
	Link
	Unlink
	Rmdir
	Rename
	Truncate
	Chmod
	Chown
	Utimes
	SetAttr
	GetXattr
	SetXattr
	RemoveXattr
	Read
	Write
	Fallocate
	CopyFrom
	CopyInto
	Close
	Lock
	Search
	ToolCall
	Connect
)

// kinds has each kind's name in the log, and how it is put to a person.
var kinds = [...]struct {
	name string
	// cannotWait marks an operation during which the kernel may hold a page's lock, or has no caller that could wait.
	cannotWait bool
	// isFollowUp marks an operation that can be the last part of a save or of a read, and so be covered by its approval.
	isFollowUp bool
}{
	Lookup:      {name: "lookup"},
	ReadDir:     {name: "readdir"},
	Open:        {name: "open"},
	Create:      {name: "create"},
	Mkdir:       {name: "mkdir"},
	Symlink:     {name: "symlink"},
	Mknod:       {name: "mknod"},
	Link:        {name: "link"},
	Unlink:      {name: "unlink"},
	Rmdir:       {name: "rmdir"},
	Rename:      {name: "rename"},
	Truncate:    {name: "truncate"},
	Chmod:       {name: "chmod", isFollowUp: true},
	Chown:       {name: "chown", isFollowUp: true},
	Utimes:      {name: "utimes", isFollowUp: true},
	SetAttr:     {name: "setattr"},
	GetXattr:    {name: "getxattr", isFollowUp: true},
	SetXattr:    {name: "setxattr", isFollowUp: true},
	RemoveXattr: {name: "removexattr", isFollowUp: true},
	Read:        {name: "read"},
	Write:       {name: "write", cannotWait: true},
	Fallocate:   {name: "fallocate", cannotWait: true},
	CopyFrom:    {name: "copy_file_range", cannotWait: true, isFollowUp: true},
	CopyInto:    {name: "copy_file_range", cannotWait: true, isFollowUp: true},
	Close:       {name: "close"},
	Lock:        {name: "lock"},
	Search:      {name: "search"},
	ToolCall:    {name: "call"},
	Connect:     {name: "connect"},
}

// String gives the kind's name in the log.
func (k Kind) String() string { return kinds[k].name }

// CanWait reports whether the operation can be held up until a person answers.
func (k Kind) CanWait() bool { return !kinds[k].cannotWait }

// IsFollowUp reports whether the approval of a save or of a read also covers the operation.
func (k Kind) IsFollowUp() bool { return kinds[k].isFollowUp }

// KindOfChange names a setattr, which may change several things at once, by its weightiest part.
func KindOfChange(change *vfs.SetAttr) Kind {
	switch {
	case change.Size != nil:
		return Truncate
	case change.UID != nil || change.GID != nil:
		return Chown
	case change.Mode != nil:
		return Chmod
	}
	return Utimes
}
