package vault

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

const (
	// minMasked is the length of the shortest secret that is masked. A shorter one occurs in downloads by chance.
	minMasked = 8
	// minHeld is the shortest start of a secret that is held back at the end of what has arrived.
	// To hold back less would stall streams whose last byte happens to be a secret's first.
	minHeld = 4
)

// masks replace each secret with a text of the same length, so that lengths and offsets in a reply stay true.
type masks []mask

type mask struct{ secret, shown []byte }

func (m *masks) add(secret, standIn string) {
	isKnown := slices.ContainsFunc(*m, func(other mask) bool { return string(other.secret) == secret })
	if len(secret) >= minMasked && !isKnown {
		shown := (standIn + strings.Repeat("0", len(secret)))[:len(secret)]
		*m = append(*m, mask{secret: []byte(secret), shown: []byte(shown)})
	}
}

func (m masks) apply(data []byte) {
	for _, one := range m {
		for rest := data; ; {
			i := bytes.Index(rest, one.secret)
			if i < 0 {
				break
			}
			rest = rest[i+copy(rest[i:], one.shown):]
		}
	}
}

func (m masks) text(text string) string {
	data := []byte(text)
	m.apply(data)
	return string(data)
}

// isIn reports whether a text has a secret, in any letter case.
func (m masks) isIn(text string) bool {
	return slices.ContainsFunc(m, func(one mask) bool { return bytes.Contains(bytes.ToLower([]byte(text)), bytes.ToLower(one.secret)) })
}

// unfinished gives the length of the longest start of a secret that data ends in.
func (m masks) unfinished(data []byte) (longest int) {
	for _, one := range m {
		for n := min(len(one.secret)-1, len(data)); n > longest; n-- {
			if bytes.HasSuffix(data, one.secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// maskedReader masks a stream, wherever its reads split it.
type maskedReader struct {
	from  io.Reader
	masks masks
	ended func()
	// ready is masked, and has not been read yet.
	ready []byte
	// tail is the end of what has arrived, if that may be the start of a secret. Its first tailGiven bytes have been given out.
	tail      []byte
	tailGiven int
	buffer    []byte
	err       error
}

func (r *maskedReader) Read(data []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil {
		r.fill(len(data))
	}
	if len(r.ready) == 0 {
		return 0, r.err
	}
	n := copy(data, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

// fill reads once, and masks what it got together with the tail.
func (r *maskedReader) fill(size int) {
	r.buffer = slices.Grow(append(r.buffer[:0], r.tail...), size+1)
	var n int
	n, r.err = r.from.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	arrived := r.buffer[:len(r.buffer)+n]
	r.masks.apply(arrived)

	tailStart := len(arrived) - r.masks.unfinished(arrived)
	end := len(arrived)
	if r.err != nil {
		r.ended()
	} else if end-tailStart >= minHeld {
		end = max(tailStart, r.tailGiven)
	}
	r.ready = arrived[r.tailGiven:end]
	r.tail = arrived[tailStart:]
	r.tailGiven = end - tailStart
}
