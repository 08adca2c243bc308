package policy

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
)

// usualMatches is room on the stack for the patterns that match one path.
const usualMatches = 64

// Decide answers one check. It does not allocate when a rule or the default allows.
func (s *Rules) Decide(c Check) Decision {
	if _, spoken := s.union.Opinion(c.Op); !spoken && (c.Op == groups.Stat || s.fallback == Allow) {
		return Decision{Verdict: Allow}
	}
	var room [usualMatches]int32
	matches := s.match(c.Path, room[:0])
	winner := s.weigh(matches, c.Op)
	if winner.verdict != Allow {
		if way, ok := s.wayThrough(c, matches); ok {
			winner = way
		}
	}
	switch {
	case winner.clause != nil:
		return winner.clause.rule.decision(&winner.clause.pattern, c.Op, winner.verdict)
	case winner.verdict == Allow:
		return Decision{Verdict: Allow}
	case winner.verdict == Ask:
		return Decision{Verdict: Ask, Reason: "default policy is ask — no rule allows this"}
	}
	return Decision{Verdict: Deny, Reason: "default policy is deny — no rule allows this"}
}

// match appends the ids of the patterns that match path, in order.
func (s *Rules) match(path string, ids []int32) []int32 {
	ids = s.index.Match(path, ids)
	slices.Sort(ids)
	return ids
}

// opinion is a verdict and the clause that holds it, which is nil for the default's.
type opinion struct {
	verdict Verdict
	clause  *clause
}

// weigh takes the most specific opinion, unless a final rule holds a stricter one.
func (s *Rules) weigh(matches []int32, op groups.Op) opinion {
	winner, floor := opinion{verdict: s.fallback}, opinion{verdict: Allow}
	if op == groups.Stat {
		winner.verdict = Allow
	}
	for _, id := range matches {
		c := &s.clauses[id]
		verdict, has := c.opinion(op, matches)
		if !has {
			continue
		}
		this := opinion{verdict, c}
		if c.rule.Hide {
			return this
		}
		if this.outranks(winner) {
			winner = this
		}
		if c.rule.Final && verdict < floor.verdict {
			floor = this
		}
	}
	if floor.verdict < winner.verdict {
		return floor
	}
	return winner
}

func (o opinion) outranks(other opinion) bool {
	if other.clause == nil {
		return true
	}
	mine, theirs := o.clause.pattern.Specificity(), other.clause.pattern.Specificity()
	return mine > theirs || mine == theirs && o.verdict < other.verdict
}

// opinion is the clause's verdict on op at a path with these matches, if it has one.
func (c *clause) opinion(op groups.Op, matches []int32) (Verdict, bool) {
	if c.rule == nil {
		return Deny, false
	}
	verdict, has := c.rule.Opinion(op)
	return verdict, has && !c.excepted(matches)
}

// excepted reports whether the sorted matches hold one of the rule's exceptions.
func (c *clause) excepted(matches []int32) bool {
	few, many := c.exceptions, matches
	if len(few) > len(many) {
		few, many = many, few
	}
	for _, id := range few {
		if _, found := slices.BinarySearch(many, id); found {
			return true
		}
	}
	return false
}
