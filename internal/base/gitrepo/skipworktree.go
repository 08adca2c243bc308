package gitrepo

import (
	"encoding/binary"
	"slices"
)

// assumeValidFlag is what git update-index --assume-unchanged sets.
const assumeValidFlag = assumeValid << 8

// MarkSkipped gives the index with marks that keep git from reading or writing the work tree's files at some paths.
// Skip-worktree does both, but git drops that mark in a sparse checkout. Assume-unchanged lasts, and stops only the reading.
func (x *IndexFile) MarkSkipped(paths map[string]bool) []byte {
	const headerSize = 12
	out := slices.Clone(x.body[:headerSize])
	binary.BigEndian.PutUint32(out[4:], uint32(max(x.version, 3))) // version 2 has no extended flags
	for i, e := range x.entries {
		end := x.entriesEnd
		if i+1 < len(x.entries) {
			end = x.entries[i+1].offset
		}
		if paths[e.path] {
			out = append(out, x.markEntry(e, end)...)
		} else {
			out = append(out, x.body[e.offset:end]...)
		}
	}
	c := cursor{rest: x.body[x.entriesEnd:]}
	for len(c.rest) > 0 {
		extension := c.rest
		name := string(c.take(4))
		c.take(c.number(4))
		if name != "EOIE" && name != "IEOT" { // these are optional, and hold offsets that have moved
			out = append(out, extension[:len(extension)-len(c.rest)]...)
		}
	}
	checksum := x.newHash()
	checksum.Write(out)
	return checksum.Sum(out)
}

// markEntry gives the bytes of an entry with both marks. end is where the entry ends in the file.
func (x *IndexFile) markEntry(e entry, end int) []byte {
	flagsAt := len(x.body) - e.flagsAt
	flags := binary.BigEndian.Uint16(x.body[flagsAt:])
	pathAt := flagsAt + 2
	if flags&extendedFlag != 0 {
		pathAt += 2
	}
	out := slices.Clone(x.body[e.offset:flagsAt])
	out = binary.BigEndian.AppendUint16(out, flags|assumeValidFlag|extendedFlag)
	out = binary.BigEndian.AppendUint16(out, uint16((e.stateFlags|skipWorktreeFlag)>>16))
	if x.version == 4 {
		return append(out, x.body[pathAt:end]...)
	}
	out = append(out, e.path...)
	return append(out, make([]byte, 8-len(out)%8)...)
}

// marks are the flags that keep git from reading an entry's file.
const marks = skipWorktreeFlag | assumeValidFlag

// NewlyWatched gives the entries whose files git reads with this index, and did not with the earlier one.
func (x *IndexFile) NewlyWatched(earlier *Index) (watched []Staged) {
	for _, e := range x.entries {
		old, wasListed := earlier.find(e.path)
		hasLostMark := old.stateFlags&marks&^e.stateFlags != 0
		if e.path != "" && (!wasListed || hasLostMark) {
			watched = append(watched, e.staged())
		}
	}
	return watched
}

// Dropped gives the paths whose files git read with the earlier index, and that this one lacks.
func (x *IndexFile) Dropped(earlier *Index) (paths []string) {
	for _, old := range earlier.entries {
		_, isListed := slices.BinarySearchFunc(x.entries, old.path, comparePath)
		if !isListed && old.stateFlags&marks == 0 && !x.IsSplit() {
			paths = append(paths, old.path)
		}
	}
	return paths
}
