package policy

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
)

var (
	// A folder is worth listing on the way to any of these, and worth creating
	// only on the way to something that may itself be created.
	reasonsToList = []groups.Op{
		groups.Read, groups.List, groups.Grep, groups.Create, groups.Edit,
		groups.Append, groups.Mkdir, groups.Delete, groups.Move,
	}
	reasonsToCreate = []groups.Op{groups.Create, groups.CreateAppend, groups.Mkdir}
)

// wayThrough lets a folder be seen, listed or created where a whitelist or an
// exception opens something beneath it. It tries an example of each such
// pattern, so a way that it reports really leads somewhere.
func (s *Rules) wayThrough(c Check, here []int32) (opinion, bool) {
	var reasons []groups.Op
	switch {
	case c.Op == groups.Mkdir:
		reasons = reasonsToCreate
	case c.Dir && (c.Op == groups.List || c.Op == groups.Stat):
		reasons = reasonsToList
	default:
		return opinion{}, false
	}
	barriers := s.barriers(here, c.Op)
	if slices.ContainsFunc(barriers, func(b *clause) bool { return len(b.exceptions) == 0 }) {
		return opinion{}, false
	}
	verdicts := make([]Verdict, len(reasons))
	for i, op := range reasons {
		verdicts[i] = s.weigh(here, op).verdict
	}
	var there []int32
	for opening, example := range s.openings.Beneath(c.Path) {
		if _, coversFolder := slices.BinarySearch(here, s.openingIDs[opening]); coversFolder {
			continue
		}
		there = s.match(example, there[:0])
		if slices.ContainsFunc(barriers, func(b *clause) bool { return !b.excepted(there) }) {
			continue
		}
		for i, op := range reasons {
			if beneath := s.weigh(there, op); beneath.verdict > verdicts[i] {
				return opinion{Allow, beneath.clause}, true
			}
		}
	}
	return opinion{}, false
}

// barriers are the final and hiding clauses that do not allow op. No allow
// outranks them, so only their own exceptions lead through.
func (s *Rules) barriers(matches []int32, op groups.Op) []*clause {
	var found []*clause
	for _, id := range matches {
		c := &s.clauses[id]
		if verdict, has := c.opinion(op, matches); has && verdict != Allow && (c.rule.Final || c.rule.Hide) {
			found = append(found, c)
		}
	}
	return found
}

// SameBeneath reports whether it is proved that everything beneath folder a
// would get the same decisions beneath folder b.
func (s *Rules) SameBeneath(a, b string) bool { return s.index.SameBeneath(a, b) }

// NamesExactly reports whether a pattern without wildcards spells out this very path.
func (s *Rules) NamesExactly(path string) bool {
	var room [usualMatches]int32
	for _, id := range s.index.Match(path, room[:0]) {
		if c := &s.clauses[id]; c.rule != nil && c.pattern.Names(path) {
			return true
		}
	}
	return false
}

// ProtectsThrough finds a rule that keeps something from being written, and
// whose pattern names path as a folder on the way there. A symlink at path would
// carry that name to a place that the rule does not cover.
func (s *Rules) ProtectsThrough(path string) (Decision, bool) {
	here := s.match(path, nil)
	for _, id := range s.index.Through(path, nil) {
		c := &s.clauses[id]
		if _, covers := slices.BinarySearch(here, id); c.rule == nil || covers && c.excepted(here) {
			continue
		}
		for _, op := range []groups.Op{groups.Edit, groups.Create} {
			if verdict, has := c.rule.Opinion(op); has && verdict != Allow {
				return c.rule.decision(&c.pattern, op, Deny), true
			}
		}
	}
	return Decision{}, false
}
