package gitrepo

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"path/filepath"
	"strings"
)

// IsSafeIndex reports whether a file is an index whose paths all lie in the work tree, and outside .git.
// git checks that only when it adds a path, so git restore would write wherever a forged index says.
func IsSafeIndex(file io.Reader, usesSHA256 bool) bool {
	hashSize := sha1.Size
	if usesSHA256 {
		hashSize = sha256.Size
	}
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil || len(data) > maxBytes {
		return false
	}
	x, ok := parseIndex(data, hashSize)
	if !ok || !x.hasOneReading(data[:len(data)-hashSize], hashSize) {
		return false
	}
	for _, e := range x.entries {
		// In a split index, an entry without a path replaces one of the shared index.
		if !isWorkTreePath(e.path) && (e.path != "" || x.shared == "") {
			return false
		}
	}
	return true
}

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
