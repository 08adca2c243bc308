package reference

import (
	"cmp"
	"fmt"
)

// Verdict is ordered from strictest to loosest.
type Verdict int

// The verdicts.
const (
	Deny Verdict = iota
	Ask
	Allow
)

func (v Verdict) String() string { return [...]string{"deny", "ask", "allow"}[v] }

// Bounds are the verdicts that the product may give.
type Bounds struct {
	Least, Most Verdict
	// Doubt names what the manual leaves open, if the bounds differ.
	Doubt string
}

// The definite answers.
var (
	Allowed = exactly(Allow)
	Refused = exactly(Deny)
)

func exactly(v Verdict) Bounds { return Bounds{Least: v, Most: v} }

func when(allowed bool) Bounds {
	if allowed {
		return Allowed
	}
	return Refused
}

// Either is the answer where both outcomes are right.
func Either(doubt string) Bounds { return Bounds{Deny, Allow, doubt} }

// MustAllow reports whether a refusal would be wrong.
func (b Bounds) MustAllow() bool { return b.Least == Allow }

// MustRefuse reports whether success would be wrong.
func (b Bounds) MustRefuse() bool { return b.Most != Allow }

// MustAsk reports whether only a person's answer can decide.
func (b Bounds) MustAsk() bool { return b.Least == Ask && b.Most == Ask }

// And is the stricter of two answers.
func (b Bounds) And(c Bounds) Bounds {
	return between(min(b.Least, c.Least), min(b.Most, c.Most), b, c)
}

// Or is the looser of two answers.
func (b Bounds) Or(c Bounds) Bounds { return between(max(b.Least, c.Least), max(b.Most, c.Most), b, c) }

// perhaps is a check that the product may leave out.
func (b Bounds) perhaps(doubt string) Bounds { return b.Or(Either(doubt)) }

// perhapsNotAsked is a check that the manual lists under "refused too". Where it would ask, the product may deny.
func (b Bounds) perhapsNotAsked() Bounds {
	if b.Least != Ask {
		return b
	}
	return Bounds{Deny, b.Most, cmp.Or(b.Doubt, "a further check of a rename or link may deny where its rule asks")}
}

func (b Bounds) not() Bounds {
	return between(when(b.MustRefuse()).Least, when(!b.MustAllow()).Most, b, b)
}

func between(least, most Verdict, b, c Bounds) Bounds {
	if least == most {
		return exactly(least)
	}
	return Bounds{least, most, cmp.Or(b.Doubt, c.Doubt)}
}

func (b Bounds) String() string {
	if b.Least == b.Most {
		return b.Least.String()
	}
	return fmt.Sprintf("%v to %v (%s)", b.Least, b.Most, b.Doubt)
}
