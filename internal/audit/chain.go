package audit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Chain is how one session's lines stand, up to the first fault.
type Chain struct {
	Session string
	// Missing records come before the first that is there. Signed is the last that a seal covers, and Last the last of all.
	Missing, Signed, Last uint64
	// Headless says that the first lines are missing, and Rotated that seals put that down to --log-keep.
	Headless, Rotated bool
	Closed            bool
	// Fault is nil if every line follows from the one before.
	Fault *Fault

	head   string // the last line's hash, or "" before the first
	headAt Place
	onSeal bool // the last line is a seal
	seals  int  // the number of the last seal, or 0 if none has been seen
	left   int  // from the first line, if that is a seal
}

// link is an entry as the verifier met it.
type link struct {
	*entry
	raw    []byte
	at     Place
	signed bool
}

func (l *link) hash() string { return hashOf(l.raw) }

func hashOf(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:])
}

// before is how many records the line says came before it.
func (l *link) before() uint64 {
	if l.Seal > 0 {
		return l.Records
	}
	return max(l.Seq, 1) - 1
}

func (l *link) name() string {
	if l.Seal > 0 {
		return fmt.Sprintf("seal %d", l.Seal)
	}
	return fmt.Sprintf("record %d", l.Seq)
}

func (l *link) isFirst() bool { return l.Prev == strings.Repeat("0", 2*sha256.Size) }

func (c *Chain) add(l *link, key ed25519.PublicKey) {
	if c.Fault != nil {
		c.Fault.reconsider(l)
		return
	}
	if c.head == "" && l.Prev != "" && !l.isFirst() {
		c.resume(l)
	}
	if c.Fault = c.faultAt(l, key); c.Fault != nil {
		return
	}
	c.head, c.headAt, c.onSeal = l.hash(), l.at, l.signed
	if l.signed {
		c.seals, c.Signed, c.Closed = l.Seal, c.Last, l.Closed
	} else {
		c.Last++
	}
}

// resume takes the first line's word for what came before it, which the next seal then vouches for.
func (c *Chain) resume(l *link) {
	c.Headless, c.head, c.headAt = true, l.Prev, l.at
	c.Missing, c.Signed, c.Last = l.before(), l.before(), l.before()
	if l.signed {
		c.left = l.Left
	}
}

func (c *Chain) follows(l *link) bool {
	return l.Prev != "" && l.Prev == c.head || c.head == "" && l.isFirst()
}
