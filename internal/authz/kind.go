package authz

import (
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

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
	Hold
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
	Lookup:      {name: audit.OpLookup},
	ReadDir:     {name: audit.OpReadDir},
	Open:        {name: audit.OpOpen},
	Create:      {name: audit.OpCreate},
	Mkdir:       {name: audit.OpMkdir},
	Symlink:     {name: audit.OpSymlink},
	Mknod:       {name: audit.OpMknod},
	Link:        {name: audit.OpLink},
	Unlink:      {name: audit.OpUnlink},
	Rmdir:       {name: audit.OpRmdir},
	Rename:      {name: audit.OpRename},
	Truncate:    {name: audit.OpTruncate},
	Chmod:       {name: audit.OpChmod, isFollowUp: true},
	Chown:       {name: audit.OpChown, isFollowUp: true},
	Utimes:      {name: audit.OpUtimes, isFollowUp: true},
	SetAttr:     {name: audit.OpSetAttr},
	GetXattr:    {name: audit.OpGetXattr, isFollowUp: true},
	SetXattr:    {name: audit.OpSetXattr, isFollowUp: true},
	RemoveXattr: {name: audit.OpRemoveXattr, isFollowUp: true},
	Read:        {name: audit.OpRead},
	Write:       {name: audit.OpWrite, cannotWait: true},
	Fallocate:   {name: audit.OpFallocate, cannotWait: true},
	CopyFrom:    {name: audit.OpCopyFileRange, cannotWait: true, isFollowUp: true},
	CopyInto:    {name: audit.OpCopyFileRange, cannotWait: true, isFollowUp: true},
	Close:       {name: audit.OpClose},
	Lock:        {name: audit.OpLock},
	Hold:        {name: audit.OpHold},
	Search:      {name: audit.OpSearch},
	ToolCall:    {name: audit.OpToolCall},
	Connect:     {name: audit.OpConnect},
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
