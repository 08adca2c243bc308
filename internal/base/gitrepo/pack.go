package gitrepo

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"sort"
)

// PackHolds looks an object up in a pack's .idx file, after gitformat-pack(5).
// It answers true for a file that it cannot read, of which nothing is known.
func PackHolds(index io.ReaderAt, object string) bool {
	const (
		header    = "\xfftOc\x00\x00\x00\x02"
		namesFrom = len(header) + 256*4
	)
	var start [namesFrom]byte
	wanted, err := hex.DecodeString(object)
	if _, readErr := index.ReadAt(start[:], 0); err != nil || readErr != nil || string(start[:len(header)]) != header {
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
