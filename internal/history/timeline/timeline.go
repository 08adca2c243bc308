// Package timeline records a session's checkpoints, and the commits made in it.
//
// The sandbox can add to a timeline, and never remove from it. The limits on what it adds do not apply to the user, so the sandbox
// cannot stop the user from making a checkpoint.
package timeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	fileName = "timeline.jsonl"
	// maxSandboxNames bounds the checkpoints that the sandbox can name, and maxCommits the commits that are recorded.
	maxSandboxNames = 1000
	maxCommits      = 10_000
	// maxTextLength is how many characters of a prompt or of a commit's subject are kept.
	maxTextLength = 72
)

// Who can make a checkpoint.
const (
	ByPerson  = "person"
	ByPrompt  = "prompt"
	BySandbox = "sandbox"
)

// Checkpoint is a moment to which undo can go back. Its JSON is a contract.
type Checkpoint struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Name is the name that the checkpoint was given, or else its number.
	Name   string     `json:"name"`
	Time   time.Time  `json:"time"`
	By     string     `json:"by"`
	Prompt quote.Text `json:"prompt,omitempty"`
}

// Describe says which checkpoint it is, in text that is safe to print.
func (c Checkpoint) Describe() string {
	text := quote.Name(c.Name) + " at " + c.Time.Local().Format(time.TimeOnly)
	switch {
	case c.Prompt != "":
		return text + ", before the prompt " + quote.Single(string(c.Prompt))
	case c.By == ByPrompt:
		return text + ", before a prompt"
	case c.By == BySandbox:
		return text + ", made inside"
	}
	return text
}

// Commit is a git commit that was made in the sandbox.
type Commit struct {
	// GitDir is relative to the root.
	GitDir  quote.Text `json:"git_dir"`
	ID      string     `json:"id"`
	Subject quote.Text `json:"subject"`
	// After is the number of the latest checkpoint before it.
	After int `json:"after"`
}

// Timeline is what a session has recorded, oldest first.
type Timeline struct {
	Checkpoints []Checkpoint
	Commits     []Commit
}

// line is one line of the file.
type line struct {
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Commit     *Commit     `json:"commit,omitempty"`
}

// Read gives the timeline in a session's folder. It passes over a line that a full disk or a crash has cut short.
func Read(folder string) (t Timeline, err error) {
	text, err := os.ReadFile(filepath.Join(folder, fileName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return t, fmt.Errorf("cannot read the session's checkpoints: %w", err)
	}
	for raw := range bytes.Lines(text) {
		var l line
		if err := json.Unmarshal(raw, &l); err != nil {
			continue
		}
		switch {
		case l.Checkpoint != nil:
			if last := len(t.Checkpoints) - 1; last >= 0 && t.Checkpoints[last].Number == l.Checkpoint.Number {
				t.Checkpoints = t.Checkpoints[:last] // a later prompt reused the number, as nothing had changed
			}
			t.Checkpoints = append(t.Checkpoints, *l.Checkpoint)
		case l.Commit != nil:
			t.Commits = append(t.Commits, *l.Commit)
		}
	}
	return t, nil
}

// Find returns the checkpoint with this name or number. If two share a name it returns the later, which the user made.
func (t Timeline) Find(name string) (Checkpoint, bool) {
	for _, c := range slices.Backward(t.Checkpoints) {
		if c.Name == name || strconv.Itoa(c.Number) == name {
			return c, true
		}
	}
	return Checkpoint{}, false
}

// Writer adds to a live session's timeline. It is safe for concurrent use.
type Writer struct {
	folder string
	// withRoom calls write again after a full disk has been given room.
	withRoom func(write func() error) error

	mu           sync.Mutex // guards all below
	last         Checkpoint
	creators     map[string]string // the By of the checkpoint with each name
	sandboxNames int
	commits      int
}

// NewWriter writes nothing until something is added.
func NewWriter(folder string, withRoom func(write func() error) error) *Writer {
	return &Writer{folder: folder, withRoom: withRoom, creators: map[string]string{}}
}

// validName is compiled on first use, since its Unicode classes would add 3 ms to the start of every command.
var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\pL[\pL\pN._-]{0,63}$`) })

// AddCheckpoint records c, and fills in its number, name and time. hasChanges says whether anything has changed since the last
// checkpoint. If nothing has, an unnamed checkpoint from inside the sandbox reuses the last one, and a newer prompt replaces an
// older.
func (w *Writer) AddCheckpoint(c Checkpoint, hasChanges bool) (Checkpoint, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.checkName(c); err != nil {
		return c, err
	}
	isNamedBySandbox := c.Name != "" && c.By != ByPerson
	c.Number = w.last.Number + 1
	if !hasChanges && w.last.Number > 0 && c.Name == "" && c.By != ByPerson {
		isAnotherPrompt := c.By == ByPrompt && w.last.By == ByPrompt && w.last.Name == strconv.Itoa(w.last.Number)
		if !isAnotherPrompt {
			return w.last, nil
		}
		c.Number = w.last.Number
	}
	c.Time = time.Now().UTC()
	c.Prompt = shorten(c.Prompt)
	if c.Name == "" {
		c.Name = strconv.Itoa(c.Number)
	}
	if err := w.appendLine(line{Checkpoint: &c}); err != nil {
		return c, fmt.Errorf("cannot record the checkpoint: %w; check that the disk has room", errors.Unwrap(err))
	}
	w.last = c
	w.creators[c.Name] = c.By
	if isNamedBySandbox {
		w.sandboxNames++
	}
	return c, nil
}

func (w *Writer) checkName(c Checkpoint) error {
	switch {
	case c.Name == "":
		return nil
	case !validName().MatchString(c.Name):
		return fmt.Errorf("%.80q cannot name a checkpoint; use up to 64 letters, digits, '.', '_' and '-', starting with a letter", c.Name)
	case w.creators[c.Name] == ByPerson || w.creators[c.Name] != "" && c.By != ByPerson:
		return fmt.Errorf("there is a checkpoint %s already, and it stays; choose another name", quote.Single(c.Name))
	case c.By != ByPerson && w.sandboxNames == maxSandboxNames:
		return fmt.Errorf("the sandbox has named %d checkpoints, which is the limit; leave the name out", maxSandboxNames)
	}
	return nil
}

// AddCommit records a commit. A timeline only helps a review, so one that cannot be recorded is left out.
func (w *Writer) AddCommit(c Commit) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.commits == maxCommits {
		return
	}
	w.commits++
	c.After = w.last.Number
	c.Subject = shorten(c.Subject)
	_ = w.appendLine(line{Commit: &c})
}

// appendLine writes l after a newline, which ends any earlier line that a full disk has cut short.
func (w *Writer) appendLine(l line) error {
	text, _ := json.Marshal(l) // it holds only numbers, text and a time
	return w.withRoom(func() error {
		file, err := os.OpenFile(filepath.Join(w.folder, fileName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // Write has reported
		_, err = file.Write(append([]byte("\n"), text...))
		return err
	})
}

// shorten returns the first line of text, cut to maxTextLength characters.
func shorten(text quote.Text) quote.Text {
	first, _, _ := bytes.Cut(bytes.TrimSpace([]byte(text)), []byte("\n"))
	if characters := bytes.Runes(first[:min(len(first), 4*maxTextLength+4)]); len(characters) > maxTextLength {
		return quote.Text(string(characters[:maxTextLength-1]) + "…")
	}
	return quote.Text(first)
}
