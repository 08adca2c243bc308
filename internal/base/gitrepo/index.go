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

// index holds the parts of an index file that this package uses. The format is in gitformat-index(5).
type index struct {
	version int
	// entriesEnd is where the extensions start. offsetTables say where each of git's threads is to start reading entries.
	entriesEnd   int
	offsetTables [][]byte
	entries      []entry
	// For a split index, shared is the hash that names its shared index, and deleted is a bitmap of the shared entries that
	// it drops.
	shared  string
	deleted []byte
}

type entry struct {
	// offset is where it lies in the file. hasPrefix says that its path starts with a part of the previous one.
	offset    int
	hasPrefix bool
	path      string
	regular   bool
	object    []byte
	mode      int
	// size and modified are those of the file in the work tree, in bytes and in seconds.
	size, modified int
	// stateFlags are the entry's flags without the name's length and the extended bit. The extended flags are in the upper
	// 16 bits.
	stateFlags int
	// flagsAt is where the entry's flags lie, counted back from the file's checksum.
	flagsAt int
}

const (
	extendedFlag = 0x4000
	lengthMask   = 0xfff
	// minEntrySize is the size of an entry's fixed fields, with SHA-1.
	minEntrySize = 62
)

func readIndex(path string) (index, error) {
	data, err := readRegularFile(path)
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
	signature := c.take(4)
	version := c.number(4)
	count := c.number(4)
	if string(signature) != "DIRC" || version < 2 || version > 4 {
		return x, false
	}
	x.version = version
	x.entries = make([]entry, 0, min(count, len(data)/minEntrySize))
	var last entry
	expanded := 0 // the total length of the paths, which version 4 stores compressed
	for range count {
		offset := len(data) - hashSize - len(c.rest)
		last = c.entry(version, hashSize, last.path)
		last.offset = offset
		expanded += len(last.path)
		if c.failed || expanded > maxBytes {
			return x, false
		}
		x.entries = append(x.entries, last)
	}
	x.entriesEnd = len(data) - hashSize - len(c.rest)
	for len(c.rest) > 0 {
		name := c.take(4)
		body := c.take(c.number(4))
		if string(name) == "IEOT" {
			x.offsetTables = append(x.offsetTables, body)
		}
		if string(name) == "link" && len(body) >= hashSize && len(bytes.Trim(body[:hashSize], "\x00")) > 0 {
			x.shared = hex.EncodeToString(body[:hashSize])
			x.deleted = body[hashSize:]
		}
	}
	return x, !c.failed
}

func (c *cursor) entry(version, hashSize int, previous string) entry {
	start := len(c.rest)
	c.take(8) // the time of the last change of status
	e := entry{modified: c.number(4)}
	c.take(12) // nanoseconds, device and inode
	e.mode = c.number(4)
	e.regular = e.mode&syscall.S_IFMT == syscall.S_IFREG
	c.take(8) // owner
	e.size = c.number(4)
	e.object = c.take(hashSize)
	e.flagsAt = len(c.rest)
	flags := c.number(2)
	e.stateFlags = flags &^ (extendedFlag | lengthMask)
	if flags&extendedFlag != 0 {
		e.stateFlags |= c.number(2) << 16
	}
	if version == 4 {
		// Version 4 stores a path as a number of bytes to cut from the end of the previous path, and a suffix to add.
		e.path = previous[:len(previous)-c.varint(len(previous))]
		e.hasPrefix = e.path != ""
	}
	e.path += string(c.take(bytes.IndexByte(c.rest, 0)))
	c.take(1) // the zero byte that ends the path
	if version < 4 {
		c.take((len(c.rest) - start) & 7) // pads the entry to a multiple of eight
	}
	c.failed = c.failed || min(len(e.path), lengthMask) != flags&lengthMask
	return e
}

// dropDeleted removes the entries whose bits are set in an EWAH bitmap. Each of the bitmap's marker words stands for a
// run of all-zero or all-one words, and counts the literal words that follow.
func dropDeleted(entries []entry, bitmap []byte) (kept []entry) {
	c := cursor{rest: bitmap}
	c.take(4) // the number of bits
	words := cursor{rest: c.take(8 * c.number(4))}
	// consume applies one word of the bitmap to the next 64 entries.
	consume := func(word uint64) {
		for bit := 0; bit < 64 && len(entries) > 0; bit++ {
			if word>>bit&1 == 0 {
				kept = append(kept, entries[0])
			}
			entries = entries[1:]
		}
	}
	for len(words.rest) > 0 {
		marker := binary.BigEndian.Uint64(words.take(8))
		for run := uint32(marker >> 1); run > 0 && len(entries) > 0; run-- {
			consume(-(marker & 1)) // the marker's lowest bit, repeated 64 times
		}
		for literals := marker >> 33; literals > 0 && len(words.rest) > 0; literals-- {
			consume(binary.BigEndian.Uint64(words.take(8)))
		}
	}
	return append(kept, entries...)
}
