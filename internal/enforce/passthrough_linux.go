package enforce

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
)

// Passthrough reports whether the kernel may read and write the backing file by itself.
// It holds each program to its own open flags, so a reader can write nothing that way.
func (f *File) Passthrough() bool {
	e := f.enforcer
	// Passthrough cannot be revoked, and any file could be moved under a guard while it is open.
	if e.Authorizer().Pipeline.InspectsIO() || f.IsAppendOnly() || f.hasSetID.Load() || f.mustSeeWrites {
		return false
	}
	// The first open fixes passthrough for the inode. Refuse it where a later appender's edit would have to be refused or recorded.
	path := f.Name().Path
	return e.Authorizer().AllowsFile(path, groups.Edit) || !e.Binding().AllowsFile(path, groups.Append)
}

// IsAppendOnly reports whether the file can be written at its end and nowhere else.
func (f *File) IsAppendOnly() bool { return f.access.Append && !f.access.Edit }

// WithBackingFD lends a descriptor for passthrough, if possible one that only reads. The kernel keeps
// it while the file has any handle, and a writable one would look like a mapping to IsStillMapped.
func (f *File) WithBackingFD(use func(fd int) error) error {
	if !f.access.Writes() {
		return use(f.backing.Descriptor())
	}
	reader, err := f.backing.Reopen(syscall.O_RDONLY)
	if err != nil {
		return use(f.backing.Descriptor())
	}
	defer reader.Close()
	return use(reader.Descriptor())
}

// MarkPassthrough is called once the kernel has the backing file.
func (f *File) MarkPassthrough() {
	files := &f.enforcer.passthrough
	canMapToWrite := f.access.Read && f.access.Edit
	if canMapToWrite {
		files.addMappable(f.id)
	}
	if canMapToWrite || f.access.Edit && f.Passthrough() {
		f.historyMu.Lock()
		defer f.historyMu.Unlock()
		files.addWriter(f)
		f.history.WriteUnseen()
	}
}
