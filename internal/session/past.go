package session

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/state"
)

// Find gives the session with this id, or with no id the newest one of root.
func Find(id, root string) (state.Session, error) {
	dir, err := state.Path()
	if err != nil {
		return state.Session{}, err
	}
	if id != "" {
		return state.Find(dir, id)
	}
	if root, err = filepath.Abs(root); err != nil {
		return state.Session{}, err
	}
	// The root may have been deleted since, and its log is still wanted.
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return state.Newest(dir, root)
}

// ReadLog gives each of the session's records to each, and counts the damaged lines.
func ReadLog(s state.Session, each func(record *audit.Record, raw []byte) error) (damaged int, err error) {
	file, err := os.Open(string(s.Log))
	if err != nil {
		return 0, fmt.Errorf("cannot read the log of session %s: %w", s.ID, err)
	}
	defer file.Close() //nolint:errcheck // only read
	return audit.Read(file, func(record *audit.Record, raw []byte) error {
		if record.Session != s.ID {
			return nil // sessions can share a file
		}
		return each(record, raw)
	})
}
