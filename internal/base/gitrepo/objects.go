package gitrepo

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"syscall"
)

const (
	// maxObject bounds an object that is read, and each that it is a delta against.
	maxObject = 4 << 20
	// maxDeltas bounds a chain of deltas. git gc makes none longer than 50.
	maxDeltas = 250
)

// The types of a pack's entries that are deltas: against the entry at an offset, and against the object of a name.
const (
	offsetDelta = 6
	namedDelta  = 7
)

var errBadObject = errors.New("the object is damaged or too large")

// Objects is a repository's object directory. It follows no alternates, and no symlink that leaves the directory.
type Objects struct{ root *os.Root }

// OpenObjects opens the object directory at dir.
func OpenObjects(dir string) (*Objects, error) {
	root, err := os.OpenRoot(dir)
	return &Objects{root: root}, err
}

// Close releases the directory.
func (o *Objects) Close() { _ = o.root.Close() }

// BlobNames gives the names of a blob with this content, under SHA-1 and under SHA-256.
func BlobNames(content []byte) [2]string {
	object := append(fmt.Appendf(nil, "blob %d\x00", len(content)), content...)
	return [2]string{fmt.Sprintf("%x", sha1.Sum(object)), fmt.Sprintf("%x", sha256.Sum256(object))}
}

// Has reports whether there is an object of this name. It does not check the object's content.
func (o *Objects) Has(name string) bool {
	if _, err := o.root.Lstat(name[:2] + "/" + name[2:]); err == nil {
		return true
	}
	_, _, found := o.findPacked(name)
	return found
}

// Blob gives a blob's content. Anyone may have written the object, so the content is checked against the name.
func (o *Objects) Blob(name string) ([]byte, error) {
	content, err := o.read(name, maxDeltas)
	if err != nil {
		return nil, err
	}
	if names := BlobNames(content); name != names[0] && name != names[1] {
		return nil, errBadObject
	}
	return content, nil
}

// open never blocks, even on a FIFO.
func (o *Objects) open(path string) (*os.File, error) {
	return o.root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (o *Objects) read(name string, deltasLeft int) ([]byte, error) {
	if loose, err := o.open(name[:2] + "/" + name[2:]); err == nil {
		defer loose.Close() //nolint:errcheck // only read
		object, err := inflate(io.NewSectionReader(loose, 0, math.MaxInt64))
		_, content, _ := bytes.Cut(object, []byte{0})
		return content, err
	}
	packName, offset, found := o.findPacked(name)
	if !found {
		return nil, fs.ErrNotExist
	}
	pack, err := o.open(packName)
	if err != nil {
		return nil, err
	}
	defer pack.Close() //nolint:errcheck // only read
	return o.readPacked(pack, offset, len(name)/2, deltasLeft)
}

func (o *Objects) findPacked(name string) (pack string, offset int64, found bool) {
	wanted, _ := hex.DecodeString(name)
	indexes, _ := fs.Glob(o.root.FS(), "pack/*.idx") // the pattern is valid
	for _, index := range indexes {
		offset, found = o.findInPack(index, wanted)
		if found {
			return strings.TrimSuffix(index, ".idx") + ".pack", offset, true
		}
	}
	return "", 0, false
}

func (o *Objects) findInPack(index string, wanted []byte) (offset int64, found bool) {
	file, err := o.open(index)
	if err != nil {
		return 0, false
	}
	defer file.Close() //nolint:errcheck // only read
	x, isReadable := openPackIndex(file)
	if !isReadable {
		return 0, false
	}
	return x.offset(wanted)
}

// readPacked reads the entry at an offset of a pack. It starts with its type and its size, and a delta then names its base.
func (o *Objects) readPacked(pack io.ReaderAt, offset int64, hashSize, deltasLeft int) ([]byte, error) {
	var start [64]byte
	n, _ := pack.ReadAt(start[:], offset) // the cursor fails if this is too short
	c := cursor{rest: start[:n]}
	first := c.number(1)
	for last := first; last >= 0x80; {
		last = c.number(1)
	}
	if c.failed || deltasLeft == 0 {
		return nil, errBadObject
	}
	var base []byte
	var err error
	kind := first >> 4 & 7
	switch kind {
	case offsetDelta:
		base, err = o.readPacked(pack, offset-int64(c.varint(int(offset))), hashSize, deltasLeft-1)
	case namedDelta:
		name := c.take(hashSize)
		if c.failed {
			return nil, errBadObject
		}
		base, err = o.read(hex.EncodeToString(name), deltasLeft-1)
	}
	if err != nil {
		return nil, err
	}
	dataAt := offset + int64(n-len(c.rest))
	data, err := inflate(io.NewSectionReader(pack, dataAt, math.MaxInt64-dataAt))
	if err != nil || kind < offsetDelta {
		return data, err
	}
	return applyDelta(base, data)
}

func inflate(compressed io.Reader) ([]byte, error) {
	reader, err := zlib.NewReader(bufio.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxObject+1))
	if len(data) > maxObject {
		return nil, errBadObject
	}
	return data, err
}

// applyDelta follows a delta: the two sizes, and then instructions that either insert bytes or copy a range of the base.
func applyDelta(base, delta []byte) (result []byte, err error) {
	c := cursor{rest: delta}
	for range 2 {
		for c.number(1) >= 0x80 {
		}
	}
	for len(c.rest) > 0 && len(result) <= maxObject {
		instruction := c.number(1)
		if instruction < 0x80 {
			result = append(result, c.take(instruction)...)
			continue
		}
		from := c.sparseNumber(instruction & 0xf)
		size := c.sparseNumber(instruction >> 4 & 7)
		if size == 0 {
			size = 0x10000
		}
		if from+size > len(base) {
			return nil, errBadObject
		}
		result = append(result, base[from:from+size]...)
	}
	if c.failed || len(result) > maxObject {
		return nil, errBadObject
	}
	return result, nil
}

// sparseNumber reads a little-endian number of which only some bytes are stored. present has a bit for each of those.
func (c *cursor) sparseNumber(present int) (n int) {
	for i := 0; present>>i != 0; i++ {
		if present>>i&1 != 0 {
			n |= c.number(1) << (8 * i)
		}
	}
	return n
}
