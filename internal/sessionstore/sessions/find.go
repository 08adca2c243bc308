// Package sessions finds live and past sessions from outside, reads their logs, and sends requests to the live ones.
package sessions

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

var errInside = errors.New("sessions and their logs are hidden inside a sandbox; 'sandboxfs why' shows this one's latest refusals")

// Find returns the session with this id, or with no id the newest one of root.
func Find(id, root string) (sessionstore.Session, error) {
	dir, err := StateDir()
	if err != nil {
		return sessionstore.Session{}, err
	}
	if id != "" {
		return sessionstore.Find(dir, id)
	}
	return sessionstore.Newest(dir, root)
}

// FindLive is Find for a command that needs a live session. If id is "", it prefers a live session to a newer one that has ended.
func FindLive(id, root string) (sessionstore.Session, error) {
	newest, err := Find(id, root)
	if err != nil || id != "" {
		return newest, err
	}
	live, err := Live()
	for _, s := range slices.Backward(live) {
		if s.Root == newest.Root && s.Undoes == "" {
			return s, nil
		}
	}
	return newest, err
}

// StateDir returns the state directory, or an error if this process is in a sandbox. Being in a mount does not prove that:
// the user who mounted it may be there too. That user can list sessions, and a sandboxed process cannot.
func StateDir() (string, error) {
	dir, err := sessionstore.Path()
	if query.Connect(".") == nil {
		return dir, err
	}
	if err == nil {
		if sessions, _ := sessionstore.List(dir); len(sessions) > 0 {
			return dir, nil
		}
	}
	return "", errInside
}

// ReadLog calls each with every record of the session, and counts the damaged lines.
func ReadLog(s sessionstore.Session, each func(record *audit.Record, raw []byte) error) (damaged int, err error) {
	file, err := openLog(s)
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // only read
	return readSessionRecords(s, file, each)
}

// SearchLog is ReadLog for the records whose line holds text.
func SearchLog(s sessionstore.Session, text string, each func(*audit.Record)) error {
	file, err := openLog(s)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	return audit.Search(file, text, func(record *audit.Record) {
		if record.Session == s.ID {
			each(record)
		}
	})
}

func openLog(s sessionstore.Session) (*audit.Segments, error) {
	if s.Log == audit.StandardOutput {
		return nil, fmt.Errorf("session %s wrote its log to standard output, so look where that was collected", s.ID)
	}
	file, err := openRegularLog(string(s.Log))
	if err == nil {
		return file, nil
	}
	dir, _ := sessionstore.Path()
	wasPruned := errors.Is(err, fs.ErrNotExist) && s.Ended != nil && s.HasOwnLog(dir)
	if wasPruned {
		return nil, fmt.Errorf("the log of session %s has been pruned; to keep one for good, place it with --log", s.ID)
	}
	return nil, fmt.Errorf("cannot read the log of session %s: %w", s.ID, err)
}

// openRegularLog opens a log unless it is a special file. Reading a pipe or a terminal would hang, or take records from their real reader.
func openRegularLog(path string) (*audit.Segments, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", quote.Single(path))
	}
	return audit.OpenSegments(path)
}

// readSessionRecords calls each with the records in log that belong to s.
func readSessionRecords(s sessionstore.Session, log io.Reader, each func(*audit.Record, []byte) error) (damaged int, err error) {
	return audit.Read(log, func(record *audit.Record, raw []byte) error {
		if record.Session != s.ID {
			return nil // sessions can share a file
		}
		return each(record, raw)
	})
}
