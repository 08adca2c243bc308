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
	// sniffed is how far git looks for the zero byte that makes a file binary.
	sniffed = 8000
)

// lineCount follows a draft. It compares lines as a set with repeats, so moving one is no change.
type lineCount struct {
	seed maphash.Seed
	// earlier is nil unless that content is text.
	earlier *io.SectionReader
	begun   bool
	// unmatched counts the earlier lines that the draft has not brought back, up to the offset counted.
	unmatched map[uint64]int32
	counted   int64
	added     int
	// unordered says that a write has gone back over what was counted, so only the save can tell.
	unordered bool
}

// after gives the lines that are known to be added and removed once an act is done.
func (c *lineCount) after(a *Event) (added, removed int, err error) {
	if err := c.begin(a.Write); err != nil || c.earlier == nil {
		return 0, 0, err
	}
	file, err := a.File()
	if err != nil {
		return 0, 0, err
	}
	end := file.Size()
	if a.Stage == Save || a.Write.Extends == (c.unmatched != nil) {
		err = c.restart(a.Write.Extends)
	}
	if a.Stage == Transfer {
		if c.unordered = c.unordered || a.Offset < c.counted; c.unordered {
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
	start := make([]byte, min(sniffed, earlier.Size()))
	if _, err := earlier.ReadAt(start, 0); err != nil && err != io.EOF {
		return err
	}
	// An empty file is as good as new: programs make one first, and fill it later.
	if c.begun = true; len(start) > 0 && earlier.Size() <= maxText && bytes.IndexByte(start, 0) < 0 {
		c.earlier, c.seed, c.counted = earlier, maphash.MakeSeed(), earlier.Size()
	}
	return nil
}

// restart counts afresh. What only extends a file needs no look at the earlier lines.
func (c *lineCount) restart(extends bool) error {
	if c.added, c.unmatched, c.counted = 0, nil, c.earlier.Size(); extends {
		return nil
	}
	c.unmatched, c.counted = map[uint64]int32{}, 0
	return c.eachLine(c.earlier, 0, c.earlier.Size(), func(line uint64) { c.unmatched[line]++ })
}

func (c *lineCount) match(line uint64) {
	if c.unmatched[line] > 0 {
		c.unmatched[line]--
	} else {
		c.added++
	}
}

// eachLine gives each line's hash. A change of line endings alone changes no line.
func (c *lineCount) eachLine(file io.ReaderAt, from, to int64, take func(uint64)) error {
	if to-from > maxScan {
		return errTooLarge
	}
	lines := bufio.NewReader(io.NewSectionReader(file, from, to-from))
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	for begun := false; ; {
		piece, err := lines.ReadSlice('\n')
		_, _ = hash.Write(bytes.TrimRight(piece, "\r\n"))
		if begun = begun || len(piece) > 0; err == bufio.ErrBufferFull {
			continue
		} else if begun {
			take(hash.Sum64())
		}
		if hash.Reset(); err == io.EOF {
			return nil
		} else if begun = false; err != nil {
			return err
		}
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
