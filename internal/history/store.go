package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/quote"
)

const (
	version = 1

	storeName      = "history"
	aboutName      = "about.json"
	journalName    = "journal.jsonl"
	keptName       = "kept"
	incompleteName = "incomplete"

	// block is what a kept file is rounded up to, so that tiny ones count too.
	block = 4096
)

// about describes one session's history.
type about struct {
	V    int        `json:"v"`
	Root quote.Text `json:"root"`
	Limits
	// Ended and Bytes are set when the session ends. After a crash they never are.
	Ended time.Time `json:"ended,omitzero"`
	Bytes int64     `json:"bytes,omitzero"`
}

// shelf is the folder of one session's history.
type shelf string

func shelfOf(stateDir, id string) shelf { return shelf(filepath.Join(stateDir, storeName, id)) }

func (s shelf) path(name string) string { return filepath.Join(string(s), name) }
func (s shelf) kept(file int) string    { return filepath.Join(string(s), keptName, strconv.Itoa(file)) }

func (s shelf) about() (a about, err error) {
	data, err := os.ReadFile(s.path(aboutName))
	if err != nil {
		return a, err
	} else if err = json.Unmarshal(data, &a); err != nil {
		return a, fmt.Errorf("%s is damaged: %w; the files in %s are still as they were kept", quote.Name(s.path(aboutName)), err, keptName)
	} else if a.V != version {
		return a, fmt.Errorf("this history is of version %d, and this program knows version %d; use the sandboxfs that wrote it", a.V, version)
	}
	return a, nil
}

func (s shelf) describe(a about) error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	draft := s.path(aboutName + ".new")
	if err := os.WriteFile(draft, append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, s.path(aboutName))
}

func inBlocks(size int64) int64 { return (size + block - 1) / block * block }

// size is the space that the history takes. Only one that was never closed has to be measured.
func (s shelf) size(a about) int64 {
	if !a.Ended.IsZero() {
		return a.Bytes
	}
	var size int64
	if journal, err := os.Stat(s.path(journalName)); err == nil {
		size = journal.Size()
	}
	files, _ := os.ReadDir(s.path(keptName))
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += inBlocks(info.Size())
		}
	}
	return size
}

// Usage gives the space that a session's history takes, if it has one.
func Usage(stateDir, id string) (bytes int64, found bool) {
	s := shelfOf(stateDir, id)
	a, err := s.about()
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false
	}
	return s.size(a), true
}
