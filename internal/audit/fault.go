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
	// better, if not nil, sees the later lines, which may show what really happened.
	better func(later *link) *Fault
}

func fault(at Place, format string, args ...any) *Fault {
	return &Fault{What: fmt.Sprintf(format, args...), At: at}
}

func (f *Fault) reconsider(later *link) {
	if f.better == nil {
		return
	}
	if better := f.better(later); better != nil {
		*f = *better
	}
}

// Records names a range of them.
func Records(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("record %d", first)
	}
	return fmt.Sprintf("records %d to %d", first, last)
}

func (c *Chain) faultAt(l *link, key ed25519.PublicKey) *Fault {
	switch {
	case c.Closed && l.isFirst():
		return fault(l.at, "the session begins again after its closing seal, so its lines were copied or its id was used twice")
	case c.Closed:
		return fault(l.at, "%s comes after the closing seal", l.name())
	case l.Seal > 0 && !l.signed && c.seals == 0 && l.Key != keyID(key):
		return fault(l.at, "%s names the key %s, not %s; if the log is another machine's, give its signing.pub with --key", l.name(), quote.Single(l.Key), quote.Single(keyID(key)))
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

func (c *Chain) gap(l *link) *Fault {
	f := fault(l.at, "%s went missing before this line", Records(c.Last+1, l.before()))
	f.better = func(later *link) *Fault {
		if later.Seq != c.Last+1 {
			return nil
		}
		return fault(later.at, "%s is out of order", later.name())
	}
	return f
}

// mismatch is for a line with the right number and the wrong hash. Either it or the one before
// was changed, or a seal between the two is gone, and only later lines tell which.
func (c *Chain) mismatch(l *link) *Fault {
	changed := fault(l.at, "%s was changed", l.name())
	sealGone := fault(l.at, "a seal went missing before %s", l.name())
	skips := func(s *link) bool { return s.signed && (c.seals > 0 || !c.Headless) && s.Seal > c.seals+1 }
	f := fault(c.headAt, "record %d was changed", c.Last)
	switch {
	case skips(l):
		f = fault(l.at, "%s", sealGone.What)
	case c.onSeal || l.Prev == "":
		f = fault(l.at, "%s", changed.What)
	}
	prev, counted := l.Prev, l.signed
	repaired := hashOf(bytes.Replace(l.raw, []byte(prevField+prev), []byte(prevField+c.head), 1))
	f.better = func(later *link) *Fault {
		switch {
		case later.hash() == prev:
			return fault(later.at, "%s is out of order", later.name())
		case later.Prev == repaired:
			return changed
		case !counted && skips(later):
			sealGone.better = f.better
			counted = true
			return sealGone
		}
		counted = counted || later.signed
		return nil
	}
	return f
}
