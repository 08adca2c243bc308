package authz

import (
	"io"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Op is an operation, with the facts that a decision needs.
type Op struct {
	Kind Kind
	// Path is the subject, and for a rename or a link the source.
	Path string
	// IsDir is set for a lookup of a directory, or an operation on its metadata.
	IsDir bool
	// Mode is that of a new file, or the one that a chmod asks for.
	Mode uint32
	// Access is what an open or a create asks for.
	Access Access
	// IsExclusive says that a create has O_EXCL.
	IsExclusive bool
	// Xattr is the name of the extended attribute.
	Xattr string
	// Moves has one element for a rename or a link, and two for an exchange.
	Moves []Move
	// Purpose is the caller's. The enforcer fills it in.
	Purpose vfs.Purpose
	// Temp says whether Path is a temp file of the caller's. It is a function because the answer costs system calls. It may be nil.
	Temp func() TempState
	// Handles must be set for a rename.
	Handles Handles
}

// TempState says whether a file is one that the caller has just created, and so may treat as a temp file.
type TempState uint8

// The states. An exclusive temp file was created with O_EXCL, so it cannot be one that was there before.
const (
	NotTemp TempState = iota
	OwnTemp
	OwnExclusiveTemp
)

func (op *Op) tempState() TempState {
	if op.Temp == nil {
		return NotTemp
	}
	return op.Temp()
}

// Handles tells of a file's open handles. The kernel reports a close late, so some may in fact be closed.
type Handles interface {
	// Access gives what all the handles of the file at path may do, and what those that are surely open may.
	Access(id vfs.FileID, path string) (all, surelyOpen Access)
	// WritersElsewhere reports whether a handle can write the file under another name, and whether all such may be closed.
	WritersElsewhere(id vfs.FileID, path string) (found, mayBeClosed bool)
}

// Move is one file's part in a rename or a link.
type Move struct {
	From, To string
	File     vfs.Attr
	// Replaces is what is at To, if anything.
	Replaces *vfs.Attr
	// IsOwnTemp says that the file is a temp file of the caller's.
	IsOwnTemp bool
	// IsExchange says that what it replaces takes its name in turn.
	IsExchange bool
	// Unlinked, if not nil, gives the content of a file that was removed from To a moment ago.
	Unlinked func() (*io.SectionReader, error)
}

// IsSave reports whether a regular file replaces another, which is how most tools change a file's content.
func (m *Move) IsSave() bool {
	return m.Replaces != nil && m.Replaces.IsRegular() && m.File.IsRegular()
}

// StaysInDir reports whether both names are in one directory.
func (m *Move) StaysInDir() bool {
	fromDir, _ := vfs.Split(m.From)
	toDir, _ := vfs.Split(m.To)
	return fromDir == toDir
}

// Access is what an open file may be used for.
type Access struct{ Read, Edit, Append bool }

// AccessOf reads open flags. O_TRUNC is an edit, whatever the access mode is.
func AccessOf(flags int) Access {
	mode := flags & syscall.O_ACCMODE
	writes := mode != syscall.O_RDONLY
	appends := writes && flags&syscall.O_APPEND != 0
	truncates := flags&syscall.O_TRUNC != 0
	return Access{Read: mode != syscall.O_WRONLY, Edit: writes && !appends || truncates, Append: appends}
}

// Writes reports whether the file can be changed.
func (a Access) Writes() bool { return a.Edit || a.Append }

// Union allows what either does.
func (a Access) Union(b Access) Access {
	return Access{Read: a.Read || b.Read, Edit: a.Edit || b.Edit, Append: a.Append || b.Append}
}

// IsWithin reports whether other allows all that a does.
func (a Access) IsWithin(other Access) bool {
	return (!a.Read || other.Read) && (!a.Edit || other.Edit) && (!a.Append || other.Writes())
}
