package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// The journal's facts. A file is known by a number, since it may have several names,
// and inode numbers are reused. Number 0 is no file.
const (
	kindCheckpoint = "checkpoint" // the facts that follow come after checkpoint Number
	kindFile       = "file"       // File was in State
	kindStaged     = "staged"     // File is a git index, whose entries have Digest
	kindWas        = "was"        // the session found Path leading to File
	kindFound      = "found"      // version 1's word for a second "was"
	kindMoving     = "moving"     // Path is about to lead elsewhere
	kindNow        = "now"        // the session left Path leading to File
	kindWriting    = "writing"    // File is about to change
	kindLeft       = "left"       // the session left File with Stamp
	kindLost       = "lost"       // File's content could not be kept, for Reason
	kindUndoing    = "undoing"    // an undo is about to change Path
	kindUndone     = "undone"     // it has left Path with Stamp, and if it moved a folder there, with File
)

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

// appendTo encodes by hand, since reflection would slow down every new file.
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

// eachLine gives each line to yield, until that returns false.
// It leaves out a last line with no end, whose change was never made.
func eachLine(journal io.Reader, yield func(line []byte) bool) error {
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

// checkpointIn gives the number in a checkpoint's line, and 0 for any other line.
func parseCheckpointLine(line []byte) int {
	var entry journalEntry
	if !bytes.HasPrefix(line, []byte(`{"fact":"`+kindCheckpoint+`"`)) || json.Unmarshal(line, &entry) != nil {
		return 0
	}
	return entry.Number
}
