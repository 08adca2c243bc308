package secrets

import "encoding/binary"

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
	anchors []string
	shape
}

type candidate struct {
	anchor string
	*format
}

// anchorTable looks for the anchors of all formats in one pass, by a hash of their first three bytes.
type anchorTable struct {
	// slots index buckets, of which the first is empty.
	slots   [1 << slotBits]uint8
	buckets [][]candidate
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
		if m, ok := s.match(data[base:], at-base); ok {
			m.Start += base
			m.End += base
			if !yield(m) {
				return false
			}
			previousEnd = m.End
			at = max(at, m.End-overlap)
		}
	}
	return true
}

// next is the first place, at or after from, where an anchor may begin.
func (s *anchorTable) next(data []byte, from int) int {
	slots := &s.slots
	rest := data[from:]
	at := func(b []byte) uint8 { return slots[slot(binary.LittleEndian.Uint32(b))] }
	// Skip eight bytes at a time while none of them can begin an anchor.
	for len(rest) >= 12 {
		if at(rest)|at(rest[1:])|at(rest[2:])|at(rest[3:])|at(rest[4:])|at(rest[5:])|at(rest[6:])|at(rest[7:]) != 0 {
			break
		}
		rest = rest[8:]
	}
	for ; len(rest) >= 4; rest = rest[1:] {
		if at(rest) != 0 {
			return len(data) - len(rest)
		}
	}
	return len(data)
}

func (s *anchorTable) match(data []byte, at int) (Match, bool) {
	for _, c := range s.buckets[s.slots[slot(binary.LittleEndian.Uint32(data[at:]))]] {
		if hasPrefix(data[at:], c.anchor) {
			if start, end, ok := c.around(data, at, at+len(c.anchor)); ok {
				return Match{c.kind, start, end}, true
			}
		}
	}
	return Match{}, false
}
