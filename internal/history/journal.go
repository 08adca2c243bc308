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
	factCheckpoint = "checkpoint" // the facts that follow come after checkpoint Number
	factFile       = "file"       // File was in State
	factStaged     = "staged"     // File is a git index, whose entries have Digest
	factWas        = "was"        // the session found Path leading to File
	factFound      = "found"      // version 1's word for a second "was"
	factMoving     = "moving"     // Path is about to lead elsewhere
	factNow        = "now"        // the session left Path leading to File
	factWriting    = "writing"    // File is about to change
	factLeft       = "left"       // the session left File with Stamp
	factLost       = "lost"       // File's content could not be kept, for Reason
	factUndoing    = "undoing"    // an undo is about to change Path
	factUndone     = "undone"     // it has left Path with Stamp, and if it moved a folder there, with File
)

type fact struct {
	Fact   string     `json:"fact"`
	Path   quote.Text `json:"path"`
	File   int        `json:"file"`
	Number int        `json:"number"`
	State  *state     `json:"state"`
	Stamp  *stamp     `json:"stamp"`
	Digest string     `json:"digest"`
	Reason quote.Text `json:"reason"`
}

// appendTo encodes by hand, since reflection would slow down every new file.
func (f fact) appendTo(b []byte) []byte {
	b = append(b, `{"fact":"`...)
	b = append(b, f.Fact...)
	b = append(b, '"')
	if f.Path != "" {
		b = f.Path.AppendJSON(append(b, `,"path":`...))
	}
	if f.File != 0 {
		b = strconv.AppendInt(append(b, `,"file":`...), int64(f.File), 10)
	}
	if f.Number != 0 {
		b = strconv.AppendInt(append(b, `,"number":`...), int64(f.Number), 10)
	}
	if f.State != nil {
		encoded, _ := json.Marshal(f.State) // it holds only numbers and text
		b = append(append(b, `,"state":`...), encoded...)
	}
	if s := f.Stamp; s != nil {
		b = strconv.AppendUint(append(b, `,"stamp":{"mode":`...), uint64(s.Mode), 10)
		b = strconv.AppendInt(append(b, `,"size":`...), s.Size, 10)
		b = strconv.AppendInt(append(b, `,"mtime":[`...), s.Mtime[0], 10)
		b = strconv.AppendInt(append(b, ','), s.Mtime[1], 10)
		b = append(b, "]}"...)
	}
	if f.Digest != "" {
		b = strconv.AppendQuote(append(b, `,"digest":`...), f.Digest)
	}
	if f.Reason != "" {
		b = f.Reason.AppendJSON(append(b, `,"reason":`...))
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
func checkpointIn(line []byte) int {
	var f fact
	if !bytes.HasPrefix(line, []byte(`{"fact":"`+factCheckpoint+`"`)) || json.Unmarshal(line, &f) != nil {
		return 0
	}
	return f.Number
}
