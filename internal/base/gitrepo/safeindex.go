package gitrepo

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"
	"path/filepath"
	"strings"
)

// IndexFile is the content of an index, or of the shared part of a split one.
type IndexFile struct {
	index
	// body is the file without its checksum.
	body    []byte
	newHash func() hash.Hash
}

// ReadSafeIndex reads an index whose paths all lie in the work tree, and outside .git. It gives nil for any other file.
// git checks that only when it adds a path, so git restore would write wherever a forged index says.
func ReadSafeIndex(file io.Reader, objectFormat string) *IndexFile {
	newHash := sha1.New
	if objectFormat == "sha256" {
		newHash = sha256.New
	}
	hashSize := newHash().Size()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil || len(data) > maxBytes {
		return nil
	}
	x, ok := parseIndex(data, hashSize)
	if !ok || !x.hasOneReading(data[:len(data)-hashSize], hashSize) {
		return nil
	}
	for _, e := range x.entries {
		// In a split index, an entry without a path replaces one of the shared index.
		if !isWorkTreePath(e.path) && (e.path != "" || x.shared == "") {
			return nil
		}
	}
	return &IndexFile{index: x, body: data[:len(data)-hashSize], newHash: newHash}
}

// IsSplit reports whether some of the entries lie in a shared index.
func (x *IndexFile) IsSplit() bool { return x.shared != "" }

func isWorkTreePath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name == ".." || strings.EqualFold(name, ".git") {
			return false
		}
	}
	return filepath.IsLocal(path)
}

// hasOneReading reports whether git finds the same entries when it follows the offsets in the EOIE and IEOT extensions.
func (x *index) hasOneReading(body []byte, hashSize int) bool {
	const headerSize, offsetSize = 8, 4
	if last := body[max(len(body)-headerSize-offsetSize-hashSize, 0):]; string(last[:4]) == "EOIE" {
		if int(binary.BigEndian.Uint32(last[headerSize:])) != x.entriesEnd {
			return false
		}
	}
	for _, table := range x.offsetTables {
		c := cursor{rest: table}
		c.take(4) // the table's version
		first := 0
		for len(c.rest) > 0 && !c.failed {
			offset := c.number(4)
			if first >= len(x.entries) || x.entries[first].offset != offset || x.entries[first].hasPrefix {
				return false
			}
			first += c.number(4)
		}
		if first != len(x.entries) {
			return false
		}
	}
	return true
}
