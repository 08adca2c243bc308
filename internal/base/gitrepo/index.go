package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"syscall"
)

// index is what is needed of one file in the format of gitformat-index(5).
type index struct {
	entries []entry
	// shared names the index that a split one builds on, and deleted is a bitmap
	// of the entries that it drops from that.
	shared  string
	deleted []byte
}

type entry struct {
	path    string
	regular bool
	object  []byte
	mode    int
	// marks are the flags that say something of the entry's state.
	marks int
	// flagsAt is where the entry's flags lie, counted back from the file's checksum.
	flagsAt int
}

const (
	extendedFlag = 0x4000
	lengthMask   = 0xfff
)

func readIndex(path string) (index, error) {
	data, err := readPlain(path)
	if err != nil {
		return index{}, err
	}
	return parseAnyIndex(data)
}

// parseAnyIndex tries each size of hash, since only the repository's config says which it is.
func parseAnyIndex(data []byte) (index, error) {
	for _, hashSize := range []int{sha1.Size, sha256.Size} {
		if x, ok := parseIndex(data, hashSize); ok {
			return x, nil
		}
	}
	return index{}, errors.New("its index is damaged, or of an unknown version")
}

func parseIndex(data []byte, hashSize int) (x index, ok bool) {
	c := cursor{rest: data[:max(len(data)-hashSize, 0)]}
	signature, version, count := c.take(4), c.number(4), c.number(4)
	if string(signature) != "DIRC" || version < 2 || version > 4 {
		return x, false
	}
	var last entry
	for expanded := 0; count > 0; count-- {
		last = c.entry(version, hashSize, last.path)
		if expanded += len(last.path); c.failed || expanded > maxBytes {
			return x, false
		}
		x.entries = append(x.entries, last)
	}
	for len(c.rest) > 0 {
		name := c.take(4)
		body := c.take(c.number(4))
		if string(name) == "link" && len(body) >= hashSize && len(bytes.Trim(body[:hashSize], "\x00")) > 0 {
			x.shared, x.deleted = hex.EncodeToString(body[:hashSize]), body[hashSize:]
		}
	}
	return x, !c.failed
}

func (c *cursor) entry(version, hashSize int, previous string) entry {
	start := len(c.rest)
	c.take(24) // times, device and inode
	e := entry{mode: c.number(4)}
	e.regular = e.mode&syscall.S_IFMT == syscall.S_IFREG
	c.take(12) // owner and size
	e.object = c.take(hashSize)
	e.flagsAt = len(c.rest)
	flags := c.number(2)
	e.marks = flags &^ (extendedFlag | lengthMask)
	if flags&extendedFlag != 0 {
		e.marks |= c.number(2) << 16
	}
	if version == 4 {
		// A name is given as what to cut from the one before, and what to add.
		e.path = previous[:len(previous)-c.varint(len(previous))]
	}
	e.path += string(c.take(bytes.IndexByte(c.rest, 0)))
	if c.take(1); version < 4 {
		c.take((len(c.rest) - start) & 7) // pads the entry to a multiple of eight
	}
	c.failed = c.failed || min(len(e.path), lengthMask) != flags&lengthMask
	return e
}

// without drops the entries whose bits are set in an EWAH bitmap. Each of its marker
// words stands for a run of equal words, and counts the literal ones that follow.
func without(entries []entry, bitmap []byte) (kept []entry) {
	c := cursor{rest: bitmap}
	c.take(4)
	words := cursor{rest: c.take(8 * c.number(4))}
	pass := func(word uint64) {
		for bit := 0; bit < 64 && len(entries) > 0; bit, entries = bit+1, entries[1:] {
			if word>>bit&1 == 0 {
				kept = append(kept, entries[0])
			}
		}
	}
	for len(words.rest) > 0 {
		marker := binary.BigEndian.Uint64(words.take(8))
		for run := uint32(marker >> 1); run > 0 && len(entries) > 0; run-- {
			pass(-(marker & 1))
		}
		for literals := marker >> 33; literals > 0 && len(words.rest) > 0; literals-- {
			pass(binary.BigEndian.Uint64(words.take(8)))
		}
	}
	return append(kept, entries...)
}
