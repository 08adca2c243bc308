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
func (s *Rules) wayThrough(c Check) (opinion, bool) {
	var reasons []groups.Op
	switch {
	case c.Op == groups.Mkdir:
		reasons = reasonsToCreate
	case c.Dir && (c.Op == groups.List || c.Op == groups.Stat):
		reasons = reasonsToList
	default:
		return opinion{}, false
	}
	closed := slices.DeleteFunc(slices.Clone(reasons), func(op groups.Op) bool { return s.weigh(c.Path, op).verdict == Allow })
	here := s.index.Match(c.Path, nil)
	for id, example := range s.index.Beneath(c.Path) {
		way := &s.clauses[id]
		if opens := way.except || way.rule.Allow|way.rule.Ask != 0; !opens || slices.Contains(here, id) {
			continue
		}
		for _, op := range closed {
			if beneath := s.weigh(example, op); beneath.verdict > s.weigh(c.Path, op).verdict {
				return opinion{Allow, beneath.clause}, true
			}
		}
	}
	return opinion{}, false
}

// SameBeneath reports whether it is proved that everything beneath folder a
// would get the same decisions beneath folder b.
func (s *Rules) SameBeneath(a, b string) bool { return s.index.SameBeneath(a, b) }

// NamesExactly reports whether a pattern without wildcards spells out this very path.
func (s *Rules) NamesExactly(path string) bool {
	var room [usualMatches]int32
	for _, id := range s.index.Match(path, room[:0]) {
		if c := &s.clauses[id]; !c.except && c.pattern.Names(path) {
			return true
		}
	}
	return false
}

// ProtectsThrough finds a rule that keeps something from being written, and
// whose pattern names path as a folder on the way there. A symlink at path would
// carry that name to a place that the rule does not cover.
func (s *Rules) ProtectsThrough(path string) (Decision, bool) {
	here := s.index.Match(path, nil)
	slices.Sort(here)
	for _, id := range s.index.Through(path, nil) {
		c := &s.clauses[id]
		if _, covers := slices.BinarySearch(here, id); c.except || covers && c.excepted(here) {
			continue
		}
		for _, op := range []groups.Op{groups.Edit, groups.Create} {
			if verdict, has := c.rule.Opinion(op); has && verdict != Allow {
				return c.rule.decision(c.pattern, op, Deny), true
			}
		}
	}
	return Decision{}, false
}
