package enforce

import (
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxMade bounds madeFiles. What a session makes past it counts as older.
const maxMade = 1 << 20

// madeFiles are the files and directories that the session has made while the no-delete preset was in force.
type madeFiles struct {
	mu sync.Mutex // guards born. No other lock is taken while it is held.
	// born has each file's time of birth, since the host may reuse an inode number.
	born map[vfs.FileID]vfs.Time
}

func (e *Enforcer) identify(path string) (id vfs.FileID, born vfs.Time, exists bool) {
	ref, err := e.tree.Ref(path)
	if err != nil {
		return id, born, false
	}
	defer ref.Close()
	attr, err := ref.Stat()
	return attr.FileID, ref.Born(), err == nil
}

// noteMade is for what has just been created at path.
func (e *Enforcer) noteMade(path string) {
	if !e.Authorizer().Pipeline.HasNoDelete() {
		return
	}
	e.noteNewRepository(path)
	id, born, exists := e.identify(path)
	e.made.mu.Lock()
	defer e.made.mu.Unlock()
	if e.made.born == nil {
		e.made.born = map[vfs.FileID]vfs.Time{}
	}
	if exists && len(e.made.born) < maxMade {
		e.made.born[id] = born
	}
}

// noteReplacing is for a file that takes another's name. If that one was older than the session, the new one stands for it from now on.
func (m *madeFiles) noteReplacing(file, replaced vfs.FileID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, isMade := m.born[replaced]; !isMade {
		delete(m.born, file)
	}
}

func (m *madeFiles) forget(id vfs.FileID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.born, id)
}

func (e *Enforcer) isMade(path string) bool {
	id, born, exists := e.identify(path)
	e.made.mu.Lock()
	defer e.made.mu.Unlock()
	noted, isNoted := e.made.born[id]
	return exists && isNoted && noted == born
}
