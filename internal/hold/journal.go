package hold

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	journalVersion = 1
	// spareLines is how many outdated lines a journal may have, besides three for each entry, before it is rewritten.
	spareLines = 1000
)

// journal is how far this process has read the journal.
type journal struct {
	file   *os.File
	info   os.FileInfo
	offset int64
	lines  int
}

// line sets or drops an entry.
type line struct {
	V int `json:"v"`
	Entry
	IsDropped bool `json:"dropped,omitempty"`
}

// readJournal applies the lines that other processes have added.
func (s *Store) readJournal() error {
	j := &s.journal
	info, err := s.root.Stat(journalFile)
	if err != nil || !os.SameFile(info, j.info) {
		return s.reopenJournal()
	}
	if info.Size() == j.offset {
		return nil
	}
	return s.readLines(s.index)
}

// reopenJournal reads a journal that is new, or that another process has rewritten. No entry is missing from memory meanwhile.
func (s *Store) reopenJournal() error {
	file, err := s.root.OpenFile(journalFile, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_ = s.journal.file.Close() // every write has been checked
	s.journal = journal{file: file}
	current := map[string]*Entry{}
	for _, path := range s.PathsBeneath(".") {
		current[path] = nil
	}
	if err := s.readLines(func(path string, e *Entry) { current[path] = e }); err != nil {
		return err
	}
	for path, e := range current {
		s.index(path, e)
	}
	s.journal.info, err = file.Stat()
	return err
}

// readLines calls apply for each whole line after the offset. It cuts off a last line that a full disk has left unfinished.
func (s *Store) readLines(apply func(path string, e *Entry)) error {
	j := &s.journal
	const maxJournal = 1 << 40
	text, err := io.ReadAll(io.NewSectionReader(j.file, j.offset, maxJournal))
	if err != nil {
		return err
	}
	for encoded := range bytes.Lines(text) {
		if !bytes.HasSuffix(encoded, []byte("\n")) {
			return j.file.Truncate(j.offset)
		}
		var l line
		if json.Unmarshal(encoded, &l) != nil || l.V != journalVersion || !isValidPath(string(l.Path)) {
			return fmt.Errorf("line %d of %s is damaged, or of a later version; save what you need from %s beside it, and remove their folder",
				j.lines+1, quote.Single(filepath.Join(s.dir, journalFile)), filesFolder)
		}
		if l.IsDropped {
			apply(string(l.Path), nil)
		} else {
			apply(string(l.Path), &l.Entry)
		}
		j.offset += int64(len(encoded))
		j.lines++
	}
	return nil
}

func isValidPath(path string) bool {
	return path != "." && filepath.IsLocal(path) && filepath.Clean(path) == path
}

func (l line) encode() []byte {
	l.V = journalVersion
	encoded, _ := json.Marshal(l) // no field can fail
	return append(encoded, '\n')
}

func (s *Store) appendLine(l line) error {
	if !isValidPath(string(l.Path)) {
		return fs.ErrInvalid
	}
	encoded := l.encode()
	if _, err := s.journal.file.WriteAt(encoded, s.journal.offset); err != nil {
		return err
	}
	s.journal.offset += int64(len(encoded))
	s.journal.lines++
	return nil
}

// compactJournal rewrites a journal that is mostly outdated. If that fails, the old one stays.
func (s *Store) compactJournal() {
	if s.journal.lines <= 3*s.Len()+spareLines {
		return
	}
	var text []byte
	for _, path := range s.PathsBeneath(".") {
		e, _ := s.Entry(path)
		text = append(text, line{Entry: e}.encode()...)
	}
	_ = s.root.Remove(draftFile)
	if s.root.WriteFile(draftFile, text, 0o600) == nil {
		_ = s.root.Rename(draftFile, journalFile) // the next update opens it
	}
}
