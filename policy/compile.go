package policy

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/index"
)

// Rules is a compiled set of rules with its default. It is safe for concurrent use.
type Rules struct {
	fallback Verdict
	index    *index.Index
	clauses  []clause // by the index's pattern id
	// union merges every rule. If it has no opinion on an operation then no rule has, and Decide can skip matching.
	union Rule
	// openings indexes the patterns that can make a parent folder traversable: exceptions, and the paths of rules that allow
	// or ask. openingIDs maps each id in openings to the same pattern's id in index.
	openings   *index.Index
	openingIDs []int32
	// holding has the rules that hold. It is nil if there are none.
	holding *Rules
}

// clause is one pattern: a rule's path, or an exception, which has no rule.
type clause struct {
	rule       *Rule
	pattern    index.Pattern
	exceptions []int32 // the ids of the rule's except patterns, in order
}

// Compile indexes rules. fallback decides where none of them has an opinion.
func Compile(rules []Rule, fallback Verdict) *Rules {
	s := compileSome(rules, func(r *Rule) bool { return r.Decides() || !r.Hold }, func(r *Rule) bool { return r.Hide })
	s.fallback = fallback
	holds := func(r *Rule) bool { return r.Hold }
	if slices.ContainsFunc(rules, func(r Rule) bool { return r.Hold }) {
		s.holding = compileSome(rules, holds, holds)
	}
	return s
}

// compileSome indexes the wanted rules. One that hides or holds a folder covers what lies beneath it too, which coversBeneath says.
func compileSome(rules []Rule, isWanted, coversBeneath func(*Rule) bool) *Rules {
	s := &Rules{}
	known := map[exceptionKey]int32{}
	for i := range rules {
		rule := &rules[i]
		if !isWanted(rule) {
			continue
		}
		exceptions := s.addExceptions(rule.Except, known)
		for _, pattern := range rule.Paths {
			if coversBeneath(rule) {
				pattern = pattern.WithBeneath()
			}
			s.union.merge(rule)
			s.clauses = append(s.clauses, clause{rule, pattern, exceptions})
		}
	}
	var patterns, openings []index.Pattern
	for id, c := range s.clauses {
		patterns = append(patterns, c.pattern)
		if c.rule == nil || c.rule.Allow|c.rule.Ask != 0 {
			openings = append(openings, c.pattern)
			s.openingIDs = append(s.openingIDs, int32(id))
		}
	}
	s.index = index.New(patterns)
	s.openings = index.New(openings)
	return s
}

// exceptionKey identifies an except pattern. It includes the depth because WithBeneath changes a pattern's depth but not
// its text.
type exceptionKey struct {
	text  string
	depth int
}

// addExceptions returns the sorted ids of patterns, and adds a clause for each new one. Many rules may share an
// exception, such as **/README.md. Indexing it once keeps a matching path from costing one match for each rule.
func (s *Rules) addExceptions(patterns []index.Pattern, known map[exceptionKey]int32) []int32 {
	var ids []int32
	for _, pattern := range patterns {
		key := exceptionKey{pattern.String(), pattern.Depth()}
		if _, ok := known[key]; !ok {
			known[key] = int32(len(s.clauses))
			s.clauses = append(s.clauses, clause{pattern: pattern})
		}
		ids = append(ids, known[key])
	}
	slices.Sort(ids)
	return ids
}

// merge adds other's lists, and its whitelist and hide settings, to r.
func (r *Rule) merge(other *Rule) {
	r.Allow |= other.Allow
	r.Ask |= other.Ask
	r.Deny |= other.Deny
	r.Whitelist = r.Whitelist || other.Whitelist
	r.Hide = r.Hide || other.Hide
}
