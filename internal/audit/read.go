package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Read calls each for every record in r, and stops at its first error. raw is the record's JSON,
// without a line ending, and is valid only during the call. Seals are skipped.
//
// Lines that are torn, too long or not records are skipped, and counted in damaged.
// A byte order mark, CRLF and blank lines are not damage.
func Read(r io.Reader, each func(rec *Record, raw []byte) error) (damaged int, err error) {
	return readEntries(r, func(e *entry, raw []byte) error {
		if e.Seal > 0 {
			return nil
		}
		return each(&e.Record, raw)
	})
}

// Search is [Read] for the records whose line holds text, which is much quicker.
func Search(r io.Reader, text string, each func(*Record)) error {
	return readLines(r, func(line []byte, _ bool) error {
		if !bytes.Contains(line, []byte(text)) {
			return nil
		}
		if e, _ := salvage(line); e != nil {
			each(&e.Record)
		}
		return nil
	})
}

// ReadChain is [Read] for the lines that make up one session's chain, seals included.
func ReadChain(r io.Reader, session string, each func(raw []byte)) (damaged int, err error) {
	return readEntries(r, func(e *entry, raw []byte) error {
		if e.Session == session {
			each(raw)
		}
		return nil
	})
}

// entry is a line of the log: a record, or a seal.
type entry struct {
	Record
	seal
	Prev string `json:"prev"`
}

func readEntries(r io.Reader, each func(e *entry, raw []byte) error) (damaged int, err error) {
	err = readLines(r, func(line []byte, tooLong bool) error {
		e, raw := salvage(line)
		if tooLong || len(raw) != len(line) {
			damaged++
		}
		if e == nil {
			return nil
		}
		return each(e, raw)
	})
	return damaged, err
}

func readLines(r io.Reader, each func(line []byte, tooLong bool) error) error {
	lines := bufio.NewReaderSize(r, maxLine+len(byteOrderMark+"\r"))
	for more := true; more; {
		line, tooLong, err := nextLine(lines)
		more = err == nil
		if !more && !errors.Is(err, io.EOF) {
			return fmt.Errorf("cannot read the log: %w", err)
		}
		if err := each(line, tooLong); err != nil {
			return err
		}
	}
	return nil
}

const byteOrderMark = "\ufeff"

func nextLine(lines *bufio.Reader) (line []byte, tooLong bool, err error) {
	line, err = lines.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) {
		line = nil
		tooLong = true
		_, err = lines.ReadSlice('\n')
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark))), tooLong, err
}

// salvage returns the record that line ends with, if any. When a session dies in mid-line,
// another that shares the file appends its next record straight after the fragment.
func salvage(line []byte) (*entry, []byte) {
	if rec := parse(line); rec != nil {
		return rec, line
	}
	if start := bytes.LastIndex(line, []byte(recordStart)); start > 0 {
		if rec := parse(line[start:]); rec != nil {
			return rec, line[start:]
		}
	}
	return nil, nil
}

func parse(raw []byte) *entry {
	var rec entry
	if json.Unmarshal(raw, &rec) != nil || rec.V < version {
		return nil
	}
	return &rec
}
