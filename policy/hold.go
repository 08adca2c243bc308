package policy

import (
	"slices"
	"strings"
)

// BuiltInPrefix starts the id of each rule of the default preset.
const BuiltInPrefix = "library/default/"

// Holding appends the rules that hold path to found.
func (s *Rules) Holding(path string, found []*Rule) []*Rule {
	if s.holding == nil {
		return found
	}
	var buffer [usualMatches]int32
	matches := s.holding.match(path, buffer[:0])
	return s.holding.appendRules(found, matches, matches)
}

// HoldingThrough appends the rules whose pattern names path as a parent folder of what they hold.
// A file or a symlink at path would take the place of what is held.
func (s *Rules) HoldingThrough(path string, found []*Rule) []*Rule {
	if s.holding == nil {
		return found
	}
	through := s.holding.index.Through(path, nil)
	if len(through) == 0 {
		return found
	}
	return s.holding.appendRules(found, through, s.holding.match(path, nil))
}

// appendRules appends the rule of each clause in ids, unless the sorted matches have one of its exceptions.
func (s *Rules) appendRules(found []*Rule, ids, matches []int32) []*Rule {
	for _, id := range ids {
		c := &s.clauses[id]
		if c.rule != nil && !c.excepted(matches) && !slices.Contains(found, c.rule) {
			found = append(found, c.rule)
		}
	}
	return found
}

// DefaultHolds gives the rules of the default preset that hold.
func DefaultHolds() ([]Rule, error) {
	preset, err := DefaultStack()
	return slices.DeleteFunc(preset[0].Rules, func(r Rule) bool { return !r.Hold }), err
}

// AddDefaultHolds adds the default preset's rules that hold, if that preset is left out.
func (s Stack) AddDefaultHolds() error {
	p := s[len(s)-1]
	if slices.ContainsFunc(p.Rules, func(r Rule) bool { return strings.HasPrefix(r.ID, BuiltInPrefix) }) {
		return nil
	}
	holds, err := DefaultHolds()
	p.Rules = append(holds, p.Rules...)
	return err
}
