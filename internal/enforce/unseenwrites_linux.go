package enforce

import (
	"maps"
	"slices"
	"sync"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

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
