// Package sessionlog opens a session's audit log, and picks out that session's records.
package sessionlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Read calls each with every record of the session, and counts the damaged lines.
func Read(s sessionstore.Session, each func(record *audit.Record, raw []byte) error) (damaged int, err error) {
	file, err := Open(s)
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // only read
	return ReadRecords(s, file, each)
}

// Search is Read for the records whose line holds text.
func Search(s sessionstore.Session, text string, each func(*audit.Record)) error {
	file, err := Open(s)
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

// Open opens the log that the session wrote to. The file may also hold other sessions' records.
func Open(s sessionstore.Session) (*audit.Segments, error) {
	if s.Log == audit.StandardOutput {
		return nil, fmt.Errorf("session %s wrote its log to standard output, so look where that was collected", s.ID)
	}
	file, err := openRegular(string(s.Log))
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

// openRegular opens a log unless it is a special file. Reading a pipe or a terminal would hang, or take records from their real reader.
func openRegular(path string) (*audit.Segments, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", quote.Single(path))
	}
	return audit.OpenSegments(path)
}

// ReadRecords calls each with the records in log that belong to s.
func ReadRecords(s sessionstore.Session, log io.Reader, each func(*audit.Record, []byte) error) (damaged int, err error) {
	return audit.Read(log, func(record *audit.Record, raw []byte) error {
		if record.Session != s.ID {
			return nil // sessions can share a file
		}
		return each(record, raw)
	})
}
