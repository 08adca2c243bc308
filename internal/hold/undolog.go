package hold

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	// undoFile lies in a session's directory, and has one JSON line for each Earlier.
	undoFile = "held.jsonl"
	// maxUndoBytes bounds the content in that file.
	maxUndoBytes = 256 << 20
)

// Earlier is the state of a path before a session first changed it after a checkpoint.
type Earlier struct {
	Tree       quote.Text `json:"tree"`
	Path       quote.Text `json:"path"`
	Checkpoint int        `json:"checkpoint,omitempty"`
	// State is zero unless the path had a held change.
	State
	// IsLost says that there was no room for State.
	IsLost bool `json:"lost,omitempty"`
}

// UndoLog records what a session's changes to the stores replace. It is safe for concurrent use.
type UndoLog struct {
	path string

	mu sync.Mutex // guards the fields below
	// recorded has the checkpoint at which each path was last recorded, by its tree and its path.
	recorded map[[2]string]int
	bytes    int
}

// NewUndoLog gives the log of the session with this directory.
func NewUndoLog(sessionDir string) *UndoLog {
	return &UndoLog{path: filepath.Join(sessionDir, undoFile), recorded: map[[2]string]int{}}
}

// Record saves the state of a path that is about to change, unless it has been saved since the checkpoint.
// Call it within an update of the store. A nil UndoLog records nothing.
func (l *UndoLog) Record(s *Store, path string, checkpoint int) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]string{s.treeDir, path}
	if last, found := l.recorded[key]; found && last == checkpoint {
		return nil
	}
	state, err := s.State(path)
	if err != nil {
		return err
	}
	earlier := Earlier{Tree: quote.Text(s.treeDir), Path: quote.Text(path), Checkpoint: checkpoint, State: state}
	if l.bytes+len(earlier.Version.Data) > maxUndoBytes {
		earlier.State = State{}
		earlier.IsLost = true
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(earlier), file.Close()); err != nil {
		return err
	}
	l.bytes += len(earlier.Version.Data)
	l.recorded[key] = checkpoint
	return nil
}

// ReadUndoLog gives what a session has recorded, oldest first. It skips a line that was left unfinished.
func ReadUndoLog(sessionDir string) (all []Earlier, err error) {
	file, err := os.Open(filepath.Join(sessionDir, undoFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	lines := bufio.NewReader(file)
	for {
		encoded, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		var earlier Earlier
		if json.Unmarshal(encoded, &earlier) == nil {
			all = append(all, earlier)
		}
	}
}
