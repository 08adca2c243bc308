package gitrepo

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"sort"
)

// PackHolds reports whether a pack's .idx file lists an object. The format is in gitformat-pack(5). It returns true for
// a file that it cannot read, since the pack may then hold anything.
func PackHolds(index io.ReaderAt, object string) bool {
	const (
		header    = "\xfftOc\x00\x00\x00\x02"
		namesFrom = len(header) + 256*4
	)
	var start [namesFrom]byte
	wanted, err := hex.DecodeString(object)
	_, readErr := index.ReadAt(start[:], 0)
	if err != nil || readErr != nil || string(start[:len(header)]) != header {
		return true
	}
	// The header is followed by running totals for each first byte, and those by the sorted names.
	count := int(binary.BigEndian.Uint32(start[namesFrom-4:]))
	name := make([]byte, len(wanted))
	_, found := sort.Find(count, func(i int) int {
		_, _ = index.ReadAt(name, int64(namesFrom+i*len(name))) // a short file matches nothing
		return bytes.Compare(wanted, name)
	})
	return found
}
