package gate

import (
	"io"
	"os"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// save is what one handle has done to a guarded file, until it is closed or another handle writes.
// All the file's writing handles share the struct, which begin readies for each save.
type save struct {
	users int // guarded by saveTable.mu

	// mu is held from the review of a write until it is in the file, so that no two halves of a secret pass each other.
	mu     sync.Mutex
	begun  bool
	file   lazyReader
	before earlier
	// made says that the save created the file, and former is what had the name until just before.
	made   bool
	former *former
	// byGit says that git made it.
	byGit bool
	// anonymous says that it looks like a temporary from mkstemp, and copied that it is a copy of another file.
	anonymous, copied bool
	// emptied says that it began with O_TRUNC.
	emptied bool
	draft   *guard.PendingWrite
	// size is how long author has left the file. mixed says that taking the save back would take others' work too.
	size   int64
	author *handle
	mixed  bool
}

// lazyReader reads a file that the sandbox may have opened only to write.
type lazyReader struct {
	ref    tree.File
	opened *os.File
}

func (r *lazyReader) ReadAt(buf []byte, offset int64) (n int, err error) {
	if r.opened == nil {
		if r.opened, err = r.ref.OpenAsOwner(); err != nil {
			return 0, err
		}
	}
	return r.opened.ReadAt(buf, offset)
}

type saveTable struct {
	mu     sync.Mutex
	byFile map[vfs.FileID]*save
}

func (t *saveTable) join(id vfs.FileID) *save {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byFile == nil {
		t.byFile = map[vfs.FileID]*save{}
	}
	if t.byFile[id] == nil {
		t.byFile[id] = &save{}
	}
	t.byFile[id].users++
	return t.byFile[id]
}

func (t *saveTable) alone(s *save) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return s.users == 1
}

// leave reports whether that was the last user.
func (t *saveTable) leave(id vfs.FileID, s *save) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.users--; s.users == 0 {
		delete(t.byFile, id)
	}
	return s.users == 0
}

func (t *saveTable) find(id vfs.FileID) *save {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byFile[id]
}

// await lets a file's close finish, which the kernel does not wait for and which may take the save back.
func (t *saveTable) await(id vfs.FileID) {
	if s := t.find(id); s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
}

// naming ends the save of a new file that is about to get another name, where a refusal must not remove it.
// The caller must not hold Gate.names, which taking a save back waits for.
func (t *saveTable) naming(id vfs.FileID) {
	if s := t.find(id); s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.made {
			s.end()
		}
	}
}

// The methods below need mu.

// begin takes the file as it is now for the earlier content.
func (s *save) begin(attr *vfs.Attr) {
	s.end()
	s.begun, s.size, s.before = true, attr.Size, earlier{attr: *attr, live: &s.file}
}

// end lets what has been written stand.
func (s *save) end() {
	s.before.close()
	s.former.close()
	s.before, s.former, s.draft, s.author = earlier{}, nil, nil, nil
	s.begun, s.made, s.emptied, s.mixed = false, false, false, false
}

func (s *save) close() {
	s.end()
	if s.file.opened != nil {
		_ = s.file.opened.Close() // only read
	}
}

// draftAt describes the save to the guards of path.
func (s *save) draftAt(j *Judge, path string) *guard.PendingWrite {
	if s.draft == nil {
		s.draft = &guard.PendingWrite{Unreadable: !j.readable(path), Checkout: s.byGit && s.former != nil}
		switch {
		case s.former != nil:
			s.draft.Earlier = s.former.content
		case s.before.attr.Size > 0:
			s.draft.Earlier = s.before.content
		}
		s.draft.Siblings = func(yield func(string, *io.SectionReader) bool) {
			if s.before.attr.Size == 0 && s.former == nil && !s.copied {
				j.kin(path, s.anonymous)(yield)
			}
		}
	}
	s.draft.Extends = s.former == nil && s.before.aside == nil
	return s.draft
}

// destroys reports whether refusing the rest would leave less than there was, or an empty new file.
func (s *save) destroys() bool {
	return s.before.aside != nil || s.former != nil || s.made && s.size == 0
}

// isDatabase tells SQLite's files, which it puts right by itself after a failed
// write, and which would lose what it has committed if they were put back. It never opens one with O_TRUNC.
func (s *save) isDatabase(path string) bool {
	if s.emptied {
		return false
	}
	const magic = "SQLite format 3\x00"
	start := make([]byte, len(magic))
	_, _ = s.file.ReadAt(start, 0) // if it cannot be read, it is none
	return vfs.IsJournal(path) || string(start) == magic && s.before.attr.Size <= s.size && s.former == nil
}
