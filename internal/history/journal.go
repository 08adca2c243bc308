package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// The kinds of journal entry. The strings are part of the stored format. An entry refers to a file by a number, because a file may
// have several names and inode numbers are reused. Number 0 means no file.
const (
	kindCheckpoint   = "checkpoint" // the entries that follow come after checkpoint Number
	kindFileState    = "file"       // File was in State
	kindIndexDigest  = "staged"     // File is a git index, whose entries have Digest
	kindPathFound    = "was"        // the session found Path leading to File
	kindPathFoundV1  = "found"      // in version 1, the session found Path a second time
	kindPathChanging = "moving"     // Path is about to lead elsewhere
	kindPathResult   = "now"        // the session left Path leading to File
	kindWriting      = "writing"    // File is about to change
	kindWriteResult  = "left"       // the session left File with Stamp
	kindBackupLost   = "lost"       // File's content could not be backed up, for Reason
	kindUndoing      = "undoing"    // an undo is about to change Path, and to move a file with Stamp there if that is set
	kindUndone       = "undone"     // an undo left Path with Stamp, and with File if it moved a folder there
)

// journalEntry is one line of the journal.
type journalEntry struct {
	Kind   string     `json:"fact"`
	Path   quote.Text `json:"path"`
	File   int        `json:"file"`
	Number int        `json:"number"`
	State  *fileState `json:"state"`
	Stamp  *stamp     `json:"stamp"`
	Digest string     `json:"digest"`
	Reason quote.Text `json:"reason"`
}

// appendTo appends the entry as a line of JSON. It avoids encoding/json, whose reflection would slow down the creation of every
// file.
func (entry journalEntry) appendTo(b []byte) []byte {
	b = append(b, `{"fact":"`...)
	b = append(b, entry.Kind...)
	b = append(b, '"')
	if entry.Path != "" {
		b = entry.Path.AppendJSON(append(b, `,"path":`...))
	}
	if entry.File != 0 {
		b = strconv.AppendInt(append(b, `,"file":`...), int64(entry.File), 10)
	}
	if entry.Number != 0 {
		b = strconv.AppendInt(append(b, `,"number":`...), int64(entry.Number), 10)
	}
	if entry.State != nil {
		encoded, _ := json.Marshal(entry.State) // it holds only numbers and text
		b = append(append(b, `,"state":`...), encoded...)
	}
	if s := entry.Stamp; s != nil {
		b = strconv.AppendUint(append(b, `,"stamp":{"mode":`...), uint64(s.Mode), 10)
		b = strconv.AppendInt(append(b, `,"size":`...), s.Size, 10)
		b = strconv.AppendInt(append(b, `,"mtime":[`...), s.Mtime[0], 10)
		b = strconv.AppendInt(append(b, ','), s.Mtime[1], 10)
		b = append(b, "]}"...)
	}
	if entry.Digest != "" {
		b = strconv.AppendQuote(append(b, `,"digest":`...), entry.Digest)
	}
	if entry.Reason != "" {
		b = entry.Reason.AppendJSON(append(b, `,"reason":`...))
	}
	return append(b, "}\n"...)
}

// forEachLine calls yield with each line, until yield returns false. It skips a last line that has no newline: the writer was
// killed before it made that change.
func forEachLine(journal io.Reader, yield func(line []byte) bool) error {
	lines := bufio.NewReaderSize(journal, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return nil
		}
		if err != nil || !yield(line) {
			return err
		}
	}
}

// parseCheckpointLine returns the number in a checkpoint's line, and 0 for any other line.
func parseCheckpointLine(line []byte) int {
	var entry journalEntry
	if !bytes.HasPrefix(line, []byte(`{"fact":"`+kindCheckpoint+`"`)) || json.Unmarshal(line, &entry) != nil {
		return 0
	}
	return entry.Number
}
