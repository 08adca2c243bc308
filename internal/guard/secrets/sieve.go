package secrets

import "encoding/binary"

const (
	slotBits = 16
	// overlap is how much of a match is searched again, as it may have swallowed the next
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

// sieve looks for the anchors of all formats in one pass, by a hash of their first three bytes.
type sieve struct {
	// slots index buckets, of which the first is empty.
	slots   [1 << slotBits]uint8
	buckets [][]candidate
}

func newSieve(formats []format) *sieve {
	s := &sieve{buckets: make([][]candidate, 1)}
	for i := range formats {
		for _, anchor := range formats[i].anchors {
			bucket := &s.slots[slot(binary.LittleEndian.Uint32([]byte(anchor+" ")))]
			if *bucket == 0 {
				*bucket, s.buckets = uint8(len(s.buckets)), append(s.buckets, nil)
			}
			s.buckets[*bucket] = append(s.buckets[*bucket], candidate{anchor, &formats[i]})
		}
	}
	return s
}

// slot ignores the fourth byte, which the multiplier's low zeros push out.
func slot(word uint32) uint32 { return word * (0x9e3779 << 8) >> (32 - slotBits) }

func (s *sieve) find(data []byte, yield func(Match) bool) bool {
	settled := 0
	for at := s.next(data, 0); at < len(data); at = s.next(data, at+1) {
		// An earlier secret is no context for this one, or it would be taken for a blob.
		base := min(settled, at)
		if m, ok := s.match(data[base:], at-base); ok {
			m.Start, m.End = base+m.Start, base+m.End
			if !yield(m) {
				return false
			}
			settled, at = m.End, max(at, m.End-overlap)
		}
	}
	return true
}

// next is the first place, at or after from, where an anchor may begin.
func (s *sieve) next(data []byte, from int) int {
	slots, rest := &s.slots, data[from:]
	at := func(b []byte) uint8 { return slots[slot(binary.LittleEndian.Uint32(b))] }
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

func (s *sieve) match(data []byte, at int) (Match, bool) {
	for _, c := range s.buckets[s.slots[slot(binary.LittleEndian.Uint32(data[at:]))]] {
		if starts(data[at:], c.anchor) {
			if start, end, ok := c.around(data, at, at+len(c.anchor)); ok {
				return Match{c.kind, start, end}, true
			}
		}
	}
	return Match{}, false
}
