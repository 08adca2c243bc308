package enforce

import (
	"maps"
	"slices"
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Passthrough reports whether the kernel may read and write the backing file by itself.
// It holds each program to its own open flags, so a reader can write nothing that way.
func (f *File) Passthrough() bool {
	e := f.enforcer
	// Passthrough cannot be revoked, and any file could be moved under a guard while it is open.
	if e.Authorizer().Pipeline.InspectsIO() || f.IsAppendOnly() || f.hasSetID.Load() || f.mustSeeWrites {
		return false
	}
	// The first open fixes passthrough for the inode. Refuse it on append-only paths, because a later appender could not be checked.
	path := f.Name().Path
	return e.Binding().AllowsFile(path, groups.Edit) || !e.Binding().AllowsFile(path, groups.Append)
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

// IsStillMapped reports whether a program may have a writable mapping of the file at path, which has outlived its handle.
// The backing filesystem knows if anyone can write to the file, though not whether that is the host.
func (e *Enforcer) IsStillMapped(id vfs.FileID, path string) bool {
	if !e.passthrough.mayBeMapped(id) {
		return false
	}
	file, err := e.tree.OpenFile(path, syscall.O_RDONLY)
	if err != nil {
		return true
	}
	defer file.Close()
	return file.OpenForWritingElsewhere()
}

// passthroughFiles knows the files that can be written without the server seeing it.
type passthroughFiles struct {
	mu sync.Mutex // guards all below
	// mappable are the inodes that a program has been able to map for writing.
	mappable map[vfs.FileID]bool
	// writers are the open files that the kernel writes by itself.
	writers map[*File]bool
}

func (p *passthroughFiles) addMappable(id vfs.FileID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mappable == nil {
		p.mappable = map[vfs.FileID]bool{}
	}
	p.mappable[id] = true
}

func (p *passthroughFiles) mayBeMapped(id vfs.FileID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.mappable[id]
}

func (p *passthroughFiles) dropMappable(id vfs.FileID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.mappable, id)
}

func (p *passthroughFiles) addWriter(f *File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writers == nil {
		p.writers = map[*File]bool{}
	}
	p.writers[f] = true
}

func (p *passthroughFiles) isWriter(f *File) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writers[f]
}

func (p *passthroughFiles) dropWriter(f *File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.writers, f)
}

func (p *passthroughFiles) allWriters() []*File {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.writers))
}
