package audit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Chain is the result of verifying one session's lines, up to the first fault.
type Chain struct {
	Session string
	// Missing is how many records come before the first one in the log. Signed is the number of the last record that a seal
	// covers, and Last is the number of the last record.
	Missing, Signed, Last uint64
	// Headless says that the session's first lines are missing. Rotated says that the seals show that --log-keep deleted
	// them.
	Headless, Rotated bool
	Closed            bool
	// Fault is nil if every line follows from the one before.
	Fault *Fault

	head   string // the last line's hash, or "" before the first
	headAt Place
	onSeal bool // the last line is a seal
	seals  int  // the number of the last seal, or 0 if none has been seen
	left   int  // the first line's Left, if that line is a seal
}

// chainLine is one parsed line, with its bytes, its place, and whether it is a seal with a valid signature.
type chainLine struct {
	*entry
	raw    []byte
	at     Place
	signed bool
}

func (l *chainLine) hash() string { return hashOf(l.raw) }

func hashOf(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:])
}

// before is how many records the line says came before it.
func (l *chainLine) before() uint64 {
	if l.Seal > 0 {
		return l.Records
	}
	return max(l.Seq, 1) - 1
}

func (l *chainLine) name() string {
	if l.Seal > 0 {
		return fmt.Sprintf("seal %d", l.Seal)
	}
	return fmt.Sprintf("record %d", l.Seq)
}

func (l *chainLine) isFirst() bool { return l.Prev == strings.Repeat("0", 2*sha256.Size) }

// add verifies the session's next line. After a fault, later lines only serve to refine its description.
func (c *Chain) add(l *chainLine, key ed25519.PublicKey) {
	if c.Fault != nil {
		c.Fault.reconsider(l)
		return
	}
	if c.head == "" && l.Prev != "" && !l.isFirst() {
		c.resume(l)
	}
	c.Fault = c.faultAt(l, key)
	if c.Fault != nil {
		return
	}
	c.head = l.hash()
	c.headAt = l.at
	c.onSeal = l.signed
	if l.signed {
		c.seals = l.Seal
		c.Signed = c.Last
		c.Closed = l.Closed
	} else {
		c.Last++
	}
}

// resume starts a chain whose first lines are missing. It accepts the hash and the record count that l states, which the
// next seal then authenticates.
func (c *Chain) resume(l *chainLine) {
	c.Headless = true
	c.head = l.Prev
	c.headAt = l.at
	c.Missing = l.before()
	c.Signed = l.before()
	c.Last = l.before()
	if l.signed {
		c.left = l.Left
	}
}

// follows reports whether l holds the hash of the chain's last line, or correctly starts an empty chain.
func (c *Chain) follows(l *chainLine) bool {
	return l.Prev != "" && l.Prev == c.head || c.head == "" && l.isFirst()
}
