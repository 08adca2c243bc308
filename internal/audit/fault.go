package audit

import (
	"bytes"
	"crypto/ed25519"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// Fault is the first thing wrong with a chain.
type Fault struct {
	// What is safe to print.
	What string
	At   Place
	// refine, if not nil, is called with each later line, and returns a more accurate fault if that line reveals one.
	refine func(later *chainLine) *Fault
}

func fault(at Place, format string, args ...any) *Fault {
	return &Fault{What: fmt.Sprintf(format, args...), At: at}
}

// reconsider replaces f with a more accurate fault, if a later line reveals one.
func (f *Fault) reconsider(later *chainLine) {
	if f.refine == nil {
		return
	}
	if refined := f.refine(later); refined != nil {
		*f = *refined
	}
}

// Records describes a range of record numbers, for a message.
func Records(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("record %d", first)
	}
	return fmt.Sprintf("records %d to %d", first, last)
}

// faultAt returns what is wrong with l as the chain's next line, or nil.
func (c *Chain) faultAt(l *chainLine, key ed25519.PublicKey) *Fault {
	switch {
	case c.Closed && l.isFirst():
		return fault(l.at, "the session begins again after its closing seal, so its lines were copied or its id was used twice")
	case c.Closed:
		return fault(l.at, "%s comes after the closing seal", l.name())
	case l.Seal > 0 && !l.signed && c.seals == 0 && l.Key != keyID(key):
		return fault(l.at, "%s names the key %s, not %s; if the log is another machine's, give its signing.pub with --key",
			l.name(), quote.Single(l.Key), quote.Single(keyID(key)))
	case l.Seal > 0 && !l.signed:
		return fault(l.at, "%s has a bad signature, so it was changed, or lines before it were rewritten", l.name())
	case l.Prev == "" && c.head == "":
		return fault(l.at, "%s has no hash, as in the output of 'log --json'; verify the log itself, or the output of 'log --signed'", l.name())
	case c.follows(l) && l.before() == c.Last && (l.signed || l.Seq > 0):
		return nil
	case c.follows(l):
		return fault(l.at, "record %d was changed", c.Last+1)
	case l.before() > c.Last:
		return c.gap(l)
	case l.before() < c.Missing:
		return fault(l.at, "%s is out of order", l.name())
	case l.before() < c.Last || l.signed && l.Seal <= c.seals:
		return fault(l.at, "%s is repeated or out of order", l.name())
	}
	return c.mismatch(l)
}

// gap returns the fault for records that are missing before l. If the first of them appears later, it was only out of
// order.
func (c *Chain) gap(l *chainLine) *Fault {
	f := fault(l.at, "%s went missing before this line", Records(c.Last+1, l.before()))
	f.refine = func(later *chainLine) *Fault {
		if later.Seq != c.Last+1 {
			return nil
		}
		return fault(later.at, "%s is out of order", later.name())
	}
	return f
}

// mismatch returns the fault for a line with the right number and the wrong previous hash. Either that line or the one
// before was changed, or a seal between the two was removed. Only later lines can show which.
func (c *Chain) mismatch(l *chainLine) *Fault {
	changed := fault(l.at, "%s was changed", l.name())
	sealGone := fault(l.at, "a seal went missing before %s", l.name())
	// skipsSeal reports whether s is a seal whose number shows that an earlier seal is missing.
	skipsSeal := func(s *chainLine) bool {
		lastSealKnown := c.seals > 0 || !c.Headless
		return s.signed && lastSealKnown && s.Seal > c.seals+1
	}
	f := fault(c.headAt, "record %d was changed", c.Last)
	switch {
	case skipsSeal(l):
		f = fault(l.at, "%s", sealGone.What)
	case c.onSeal || l.Prev == "":
		f = fault(l.at, "%s", changed.What)
	}
	prev := l.Prev
	sawSeal := l.signed
	// repaired is the hash that l would have with the right previous hash. If a later line holds it, then l itself was
	// changed.
	repaired := hashOf(bytes.Replace(l.raw, []byte(prevField+prev), []byte(prevField+c.head), 1))
	f.refine = func(later *chainLine) *Fault {
		switch {
		case later.hash() == prev:
			return fault(later.at, "%s is out of order", later.name())
		case later.Prev == repaired:
			return changed
		case !sawSeal && skipsSeal(later):
			sealGone.refine = f.refine
			sawSeal = true
			return sealGone
		}
		sawSeal = sawSeal || later.signed
		return nil
	}
	return f
}
