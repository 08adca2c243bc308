package guard

import (
	"bufio"
	"bytes"
	"hash/maphash"
	"io"
)

const (
	// maxText is the largest earlier content whose lines are counted.
	maxText = 32 << 20
	// binaryCheckBytes is how far git looks for the zero byte that makes a file binary.
	binaryCheckBytes = 8000
)

// lineCount counts the lines that a pending write adds and removes. It compares lines as a multiset, so moving a line is no change.
type lineCount struct {
	seed maphash.Seed
	// earlier is the content being replaced. It is nil unless that content is text.
	earlier *io.SectionReader
	begun   bool
	// unmatched counts, by hash, the earlier lines that the new content has not repeated so far.
	// It is nil while the write only extends the file.
	unmatched map[uint64]int32
	// counted is the offset up to which the new content has been counted.
	counted int64
	added   int
	// unordered means that a write went back before counted, so the totals are unknown until the save.
	unordered bool
}

// after gives the lines that are known to be added and removed once an event has happened.
func (c *lineCount) after(a *Event) (added, removed int, err error) {
	if err := c.begin(a.Write); err != nil || c.earlier == nil {
		return 0, 0, err
	}
	file, err := a.File()
	if err != nil {
		return 0, 0, err
	}
	end := file.Size()
	countedAsExtending := c.unmatched == nil
	if a.Stage == Save || a.Write.Extends != countedAsExtending {
		err = c.restart(a.Write.Extends)
	}
	if a.Stage == Transfer {
		if a.Offset < c.counted {
			c.unordered = true
		}
		if c.unordered {
			return 0, 0, err
		}
		end = endOfLastLine(file, a.Offset, a.Offset+a.Bytes)
	}
	if err == nil && end > c.counted {
		err = c.eachLine(file, c.counted, end, c.match)
		c.counted = end
	}
	if a.Stage == Save {
		for _, n := range c.unmatched {
			removed += int(n)
		}
	}
	return c.added, removed, err
}

func (c *lineCount) begin(d *PendingWrite) error {
	if c.begun || d.Earlier == nil {
		return nil
	}
	earlier, err := d.Earlier()
	if err != nil {
		return err
	}
	start := make([]byte, min(binaryCheckBytes, earlier.Size()))
	if _, err := earlier.ReadAt(start, 0); err != nil && err != io.EOF {
		return err
	}
	c.begun = true
	// An empty file counts as new: programs make one first, and fill it later.
	isText := len(start) > 0 && bytes.IndexByte(start, 0) < 0
	if isText && earlier.Size() <= maxText {
		c.earlier = earlier
		c.seed = maphash.MakeSeed()
		c.counted = earlier.Size()
	}
	return nil
}

// restart counts afresh. A write that only extends the file does not need the earlier lines.
func (c *lineCount) restart(extends bool) error {
	c.added = 0
	if extends {
		c.unmatched = nil
		c.counted = c.earlier.Size()
		return nil
	}
	c.unmatched = map[uint64]int32{}
	c.counted = 0
	return c.eachLine(c.earlier, 0, c.earlier.Size(), func(line uint64) { c.unmatched[line]++ })
}

func (c *lineCount) match(line uint64) {
	if c.unmatched[line] > 0 {
		c.unmatched[line]--
	} else {
		c.added++
	}
}

// eachLine calls take with the hash of each line. The hash leaves out line endings, so changing only those changes no line.
func (c *lineCount) eachLine(file io.ReaderAt, from, to int64, take func(uint64)) error {
	if to-from > maxScan {
		return errTooLarge
	}
	lines := bufio.NewReader(io.NewSectionReader(file, from, to-from))
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	inLine := false
	for {
		piece, err := lines.ReadSlice('\n')
		_, _ = hash.Write(bytes.TrimRight(piece, "\r\n"))
		if len(piece) > 0 {
			inLine = true
		}
		if err == bufio.ErrBufferFull {
			continue // the line is longer than the buffer
		}
		if inLine {
			take(hash.Sum64())
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		hash.Reset()
		inLine = false
	}
}

// endOfLastLine gives the offset after the last newline in the end of a range, or 0 if there is none.
func endOfLastLine(file *io.SectionReader, from, to int64) int64 {
	var tail [4096]byte
	from = max(from, to-int64(len(tail)))
	n, _ := file.ReadAt(tail[:to-from], from) // what is missed here, the save counts
	if i := bytes.LastIndexByte(tail[:n], '\n'); i >= 0 {
		return from + int64(i) + 1
	}
	return 0
}
