package secrets

import (
	"encoding/binary"
	"math"
)

const (
	slotBits = 16
	// overlap is how much of a match is searched again, as it may include the next
	// token's prefix. Searching all of it would multiply the cost of repeated prefixes.
	overlap = 16
)

// shape recognises a secret around its anchor, which is data[from:to].
type shape interface {
	around(data []byte, from, to int) (start, end int, ok bool)
}

// format is one way in which a kind of secret is written.
type format struct {
	kind string
	// anchors are fixed texts of three bytes or more, one of which is in the secret.
	// If one anchor begins with another, the longer comes first, and only it is tried.
	anchors []string
	shape
	role role
}

// role is what a format's anchors are to the secret.
type role int

const (
	// tokenPrefix is the vendor's fixed text at the start of a token.
	tokenPrefix role = iota
	// tokenPart is any other text in a token, or the name beside it.
	tokenPart
	// keyLabel is the label of a private key of many lines. The comments of such a key may hold any word.
	keyLabel
)

type candidate struct {
	anchor string
	*format
}

// anchorTable looks for the anchors of all formats in one pass, by a hash of their first three bytes.
type anchorTable struct {
	// slots index buckets, of which the first is empty.
	slots   [1 << slotBits]uint8
	buckets [][]candidate
	// fourthBytes has a set of bits for each bucket: the fourth bytes of its anchors, modulo 64.
	// It rules out most of the ordinary words that begin as an anchor does, such as "line".
	fourthBytes [256]uint64
}

func newAnchorTable(formats []format) *anchorTable {
	s := &anchorTable{buckets: make([][]candidate, 1)}
	for i := range formats {
		for _, anchor := range formats[i].anchors {
			bucket := &s.slots[slot(binary.LittleEndian.Uint32([]byte(anchor+" ")))]
			if *bucket == 0 {
				*bucket = uint8(len(s.buckets))
				s.buckets = append(s.buckets, nil)
			}
			s.buckets[*bucket] = append(s.buckets[*bucket], candidate{anchor, &formats[i]})
			if len(anchor) > 3 {
				s.fourthBytes[*bucket] |= 1 << (anchor[3] % 64)
			} else {
				s.fourthBytes[*bucket] = math.MaxUint64
			}
		}
	}
	return s
}

// slot hashes the first three bytes of word. The multiplier's low byte is zero, which shifts the fourth byte out.
func slot(word uint32) uint32 { return word * (0x9e3779 << 8) >> (32 - slotBits) }

func (s *anchorTable) find(data []byte, yield func(Match) bool) bool {
	previousEnd := 0
	for at := s.next(data, 0); at < len(data); at = s.next(data, at+1) {
		// Leave the previous match out of the context, or inBlob would mistake it for surrounding base64.
		base := min(previousEnd, at)
		f, start, end := s.match(data[base:], at-base)
		if f == nil {
			continue
		}
		m := Match{f.kind, base + start, base + end}
		// A marked token is skipped as a match is, so that no token is searched for the mark many times.
		isSecret := f.role == keyLabel || !isMarked(data[m.Start:m.End])
		if isSecret && !yield(m) {
			return false
		}
		previousEnd = m.End
		at = max(at, m.End-overlap)
	}
	return true
}

// next is the first place, at or after from, where an anchor may begin.
func (s *anchorTable) next(data []byte, from int) int {
	slots := &s.slots
	rest := data[from:]
	at := func(b []byte) uint8 { return slots[slot(binary.LittleEndian.Uint32(b))] }
	for len(rest) >= 12 {
		// Skip eight bytes at a time while none of them can begin an anchor.
		if at(rest)|at(rest[1:])|at(rest[2:])|at(rest[3:])|at(rest[4:])|at(rest[5:])|at(rest[6:])|at(rest[7:]) != 0 {
			if s.mayBegin(rest)|s.mayBegin(rest[1:])|s.mayBegin(rest[2:])|s.mayBegin(rest[3:])|
				s.mayBegin(rest[4:])|s.mayBegin(rest[5:])|s.mayBegin(rest[6:])|s.mayBegin(rest[7:]) != 0 {
				break
			}
		}
		rest = rest[8:]
	}
	for ; len(rest) >= 4; rest = rest[1:] {
		if s.mayBegin(rest) != 0 {
			return len(data) - len(rest)
		}
	}
	return len(data)
}

// mayBegin returns 1 if an anchor may begin with the first four bytes of text, and
// otherwise 0. It gives a number so that results can be combined without a branch.
func (s *anchorTable) mayBegin(text []byte) uint64 {
	word := binary.LittleEndian.Uint32(text)
	return s.fourthBytes[s.slots[slot(word)]] >> (word >> 24 % 64) & 1
}

// match returns the first format that has an anchor at data[at] and fits around it, or nil.
func (s *anchorTable) match(data []byte, at int) (f *format, start, end int) {
	var tried *format
	for _, c := range s.buckets[s.slots[slot(binary.LittleEndian.Uint32(data[at:]))]] {
		if c.format == tried || !hasPrefix(data[at:], c.anchor) {
			continue
		}
		if start, end, ok := c.around(data, at, at+len(c.anchor)); ok {
			return c.format, start, end
		}
		tried = c.format
	}
	return nil, 0, 0
}
