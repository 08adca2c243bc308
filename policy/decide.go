package policy

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
)

// usualMatches is the size of the stack buffer for the ids of the patterns that match one path.
const usualMatches = 64

// Decide answers one check. It does not allocate when a rule or the default allows.
func (s *Rules) Decide(c Check) Decision {
	_, anyRuleApplies := s.union.Opinion(c.Op)
	allowedByDefault := c.Op == groups.Stat || s.fallback == Allow
	if !anyRuleApplies && allowedByDefault {
		return Decision{Verdict: Allow}
	}
	var buffer [usualMatches]int32
	matches := s.match(c.Path, buffer[:0])
	winner := s.winningOpinion(matches, c.Op)
	if winner.verdict != Allow {
		if traversal, ok := s.allowTraversal(c, matches); ok {
			winner = traversal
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

// opinion is a verdict and the clause that gave it. The clause is nil if the verdict is the policy's default.
type opinion struct {
	verdict Verdict
	clause  *clause
}

// winningOpinion picks the opinion on op that decides among the matching clauses. A hide rule always wins. Otherwise the
// most specific pattern wins, unless a final rule is stricter.
func (s *Rules) winningOpinion(matches []int32, op groups.Op) opinion {
	winner := opinion{verdict: s.fallback}
	strictestFinal := opinion{verdict: Allow}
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
		if c.rule.Final && verdict < strictestFinal.verdict {
			strictestFinal = this
		}
	}
	if strictestFinal.verdict < winner.verdict {
		return strictestFinal
	}
	return winner
}

// outranks reports whether o beats other. Any clause beats the default, a more specific pattern beats a less specific
// one, and the stricter verdict breaks a tie.
func (o opinion) outranks(other opinion) bool {
	if other.clause == nil {
		return true
	}
	mine := o.clause.pattern.Specificity()
	theirs := other.clause.pattern.Specificity()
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
	// Loop over the shorter list and search the longer.
	few := c.exceptions
	many := matches
	if len(few) > len(many) {
		few = matches
		many = c.exceptions
	}
	for _, id := range few {
		if _, found := slices.BinarySearch(many, id); found {
			return true
		}
	}
	return false
}
