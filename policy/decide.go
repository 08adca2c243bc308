package policy

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
)

// Rules is a compiled set of rules with its default. It is safe for concurrent use.
type Rules struct {
	fallback Verdict
	index    *index.Index
	clauses  []clause // by the index's pattern id
	hides    bool
}

// clause is one pattern of a rule.
type clause struct {
	rule    *Rule
	pattern *index.Pattern
	except  bool
	// The rule's except patterns are the ids from exceptFrom up to exceptTo.
	exceptFrom, exceptTo int32
}

// usualMatches is room on the stack for the patterns that match one path.
const usualMatches = 64

// Compile indexes rules. fallback decides where none of them has an opinion.
func Compile(rules []Rule, fallback Verdict) *Rules {
	s := &Rules{fallback: fallback}
	var patterns []index.Pattern
	for i := range rules {
		rule := &rules[i]
		s.hides = s.hides || rule.Hide
		from := int32(len(patterns) + len(rule.Paths))
		for _, pattern := range slices.Concat(rule.Paths, rule.Except) {
			if rule.Hide {
				// What lies beneath a hidden folder cannot be reached either.
				pattern = pattern.WithBeneath()
			}
			s.clauses = append(s.clauses, clause{rule, &pattern, int32(len(patterns)) >= from, from, from + int32(len(rule.Except))})
			patterns = append(patterns, pattern)
		}
	}
	s.index = index.New(patterns)
	return s
}

// Decide answers one check. It does not allocate when a rule or the default allows.
func (s *Rules) Decide(c Check) Decision {
	if c.Op == groups.Stat && !s.hides {
		return Decision{Verdict: Allow}
	}
	winner := s.weigh(c.Path, c.Op)
	if winner.verdict != Allow {
		if way, ok := s.wayThrough(c); ok {
			winner = way
		}
	}
	switch {
	case winner.clause != nil:
		return winner.clause.rule.decision(winner.clause.pattern, c.Op, winner.verdict)
	case winner.verdict == Allow:
		return Decision{Verdict: Allow}
	}
	return Decision{Verdict: winner.verdict, Reason: "default policy is " + winner.verdict.String() + " — no rule allows this"}
}

// opinion is a verdict and the clause that holds it, which is nil for the default's.
type opinion struct {
	verdict Verdict
	clause  *clause
}

// weigh takes the most specific opinion, unless a final rule holds a stricter one.
func (s *Rules) weigh(path string, op groups.Op) opinion {
	var room [usualMatches]int32
	matches := s.index.Match(path, room[:0])
	slices.Sort(matches)
	winner, floor := opinion{verdict: s.fallback}, opinion{verdict: Allow}
	if op == groups.Stat {
		winner.verdict = Allow
	}
	for _, id := range matches {
		c := &s.clauses[id]
		verdict, has := c.rule.Opinion(op)
		if !has || c.except || c.excepted(matches) {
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

// excepted reports whether the sorted matches hold one of the rule's exceptions.
func (c *clause) excepted(matches []int32) bool {
	if c.exceptFrom == c.exceptTo {
		return false
	}
	i, _ := slices.BinarySearch(matches, c.exceptFrom)
	return i < len(matches) && matches[i] < c.exceptTo
}
