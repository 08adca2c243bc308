package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	formatVersion = 2

	historiesDirName = "history"
	metadataName     = "about.json"
	journalName      = "journal.jsonl"
	backupDirName    = "kept"
	incompleteName   = "incomplete"
	// gitHistoryName is the subfolder for the history of a linked worktree's git directory. It has the same layout as the root's
	// history.
	gitHistoryName = "git"

	// blockSize is the unit that a backup's size is rounded up to, so that tiny files count too.
	blockSize = 4096
)

// version1Limits were version 1's defaults. The user did not choose them, so readMetadata takes them for no limit.
var version1Limits = Limits{MaxFileSize: 50 << 20, MaxSize: 2 << 30}

// metadata describes the history of one tree in one session.
type metadata struct {
	V    int        `json:"v"`
	Root quote.Text `json:"root"`
	// Head is set for a linked worktree's git directory. It is the path of that worktree's HEAD.
	Head quote.Text `json:"head,omitempty"`
	Limits
	// Begun is the time of the first change. Version 1 lacks it.
	Begun time.Time `json:"begun,omitzero"`
	// Ended and Bytes are set when the session ends. After a crash they never are.
	Ended time.Time `json:"ended,omitzero"`
	Bytes int64     `json:"bytes,omitzero"`
}

// sessionDir is the directory that holds one history: its metadata, its journal and its backups.
type sessionDir string

func sessionDirOf(stateDir, id string) sessionDir {
	return sessionDir(filepath.Join(stateDir, historiesDirName, id))
}

func (d sessionDir) path(name string) string { return filepath.Join(string(d), name) }
func (d sessionDir) backupPath(file int) string {
	return filepath.Join(string(d), backupDirName, strconv.Itoa(file))
}

func (d sessionDir) readMetadata() (m metadata, err error) {
	data, err := os.ReadFile(d.path(metadataName))
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("%s is damaged: %w; the files in %s are still as they were kept", quote.Name(d.path(metadataName)), err, backupDirName)
	}
	if m.V < 1 || m.V > formatVersion {
		return m, fmt.Errorf("this history is of version %d, and this program knows up to version %d; use the sandboxfs that wrote it", m.V, formatVersion)
	}
	if m.V == 1 && m.MaxFileSize == version1Limits.MaxFileSize {
		m.MaxFileSize = 0
	}
	if m.V == 1 && m.MaxSize == version1Limits.MaxSize {
		m.MaxSize = 0
	}
	return m, nil
}

func (d sessionDir) writeMetadata(m metadata) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	draft := d.path(metadataName + ".new")
	if err := os.WriteFile(draft, append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, d.path(metadataName))
}

// diskUsage returns the space that a file takes on disk, given its size and its count of 512-byte blocks. Holes take nothing.
func diskUsage(size, blocks int64) int64 {
	return (min(size, max(blocks*512, 1)) + blockSize - 1) / blockSize * blockSize
}

// size returns the space that the history takes. A closed history has that in its metadata, and any other is measured.
func (d sessionDir) size(m metadata) (size int64) {
	if !m.Ended.IsZero() {
		return m.Bytes
	}
	_ = filepath.WalkDir(string(d), func(path string, entry fs.DirEntry, err error) error {
		var st syscall.Stat_t
		switch {
		case err != nil || entry.IsDir() || syscall.Lstat(path, &st) != nil:
			return nil
		case entry.Name() == journalName:
			size += st.Size
		case entry.Name() != metadataName:
			size += diskUsage(st.Size, st.Blocks)
		}
		return nil
	})
	return size
}

// Usage gives the space that a session's history takes, if it has one.
func Usage(stateDir, id string) (bytes int64, found bool) {
	dir := sessionDirOf(stateDir, id)
	m, err := dir.readMetadata()
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false
	}
	return dir.size(m), true
}
