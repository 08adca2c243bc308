package gitrepo

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"sort"
)

// A pack's .idx file has a header, running totals for each first byte of a name, and then the sorted names.
// The format is in gitformat-pack(5).
const (
	packIndexHeader = "\xfftOc\x00\x00\x00\x02"
	packNamesFrom   = len(packIndexHeader) + 256*4
)

// packIndex is an open .idx file.
type packIndex struct {
	file  io.ReaderAt
	count int
}

func openPackIndex(file io.ReaderAt) (packIndex, bool) {
	var start [packNamesFrom]byte
	if _, err := file.ReadAt(start[:], 0); err != nil || string(start[:len(packIndexHeader)]) != packIndexHeader {
		return packIndex{}, false
	}
	return packIndex{file: file, count: int(binary.BigEndian.Uint32(start[packNamesFrom-4:]))}, true
}

// position gives an object's place among the names.
func (x packIndex) position(wanted []byte) (int, bool) {
	name := make([]byte, len(wanted))
	return sort.Find(x.count, func(i int) int {
		_, _ = x.file.ReadAt(name, int64(packNamesFrom+i*len(name))) // a short file matches nothing
		return bytes.Compare(wanted, name)
	})
}

// offset gives an object's place in the pack. After the names come a checksum for each, then a 32-bit offset for each,
// and then the 64-bit offsets of those whose highest bit is set.
func (x packIndex) offset(wanted []byte) (int64, bool) {
	const isLarge = 1 << 31
	i, found := x.position(wanted)
	offsetsFrom := int64(packNamesFrom + x.count*(len(wanted)+4))
	var field [8]byte
	if _, err := x.file.ReadAt(field[:4], offsetsFrom+4*int64(i)); !found || err != nil {
		return 0, false
	}
	offset := int64(binary.BigEndian.Uint32(field[:4]))
	if offset&isLarge == 0 {
		return offset, true
	}
	_, err := x.file.ReadAt(field[:], offsetsFrom+4*int64(x.count)+8*(offset&^isLarge))
	return int64(binary.BigEndian.Uint64(field[:])), err == nil
}

// PackHolds reports whether a pack's .idx file lists an object. It returns true for a file that it cannot read, since
// the pack may then hold anything.
func PackHolds(index io.ReaderAt, object string) bool {
	wanted, err := hex.DecodeString(object)
	x, isReadable := openPackIndex(index)
	if err != nil || !isReadable {
		return true
	}
	_, found := x.position(wanted)
	return found
}
