package policy

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
)

var (
	// A folder may be listed if any of reasonsToList is opened up beneath it. It may be created only if something beneath it
	// may itself be created.
	reasonsToList = []groups.Op{
		groups.Read, groups.List, groups.Grep, groups.Create, groups.Edit,
		groups.Append, groups.Mkdir, groups.Delete, groups.Move,
	}
	reasonsToCreate = []groups.Op{groups.Create, groups.CreateAppend, groups.Mkdir}
)

// allowTraversal lets a folder be looked up, listed or created if a whitelist or an exception gives a more permissive
// verdict beneath it. here holds the ids of the patterns that match the folder. An example path of each such pattern is
// evaluated, so the folder is only opened if it really leads to something.
func (s *Rules) allowTraversal(c Check, here []int32) (opinion, bool) {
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
		verdicts[i] = s.winningOpinion(here, op).verdict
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
			if beneath := s.winningOpinion(there, op); beneath.verdict > verdicts[i] {
				return opinion{Allow, beneath.clause}, true
			}
		}
	}
	return opinion{}, false
}

// barriers returns the matching final and hide clauses that do not allow op. No allow outranks them, so only their own
// exceptions can make a folder traversable.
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
	var buffer [usualMatches]int32
	for _, id := range s.index.Match(path, buffer[:0]) {
		if c := &s.clauses[id]; c.rule != nil && c.pattern.Names(path) {
			return true
		}
	}
	return false
}

// ProtectsThrough finds a rule that restricts writing, and whose pattern names path as a parent folder. A symlink at
// path would redirect the protected name to a place that the rule does not cover.
func (s *Rules) ProtectsThrough(path string) (Decision, bool) {
	here := s.match(path, nil)
	for _, id := range s.index.Through(path, nil) {
		c := &s.clauses[id]
		_, covers := slices.BinarySearch(here, id)
		if c.rule == nil || covers && c.excepted(here) {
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
