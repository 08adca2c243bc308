package learn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// matcher finds grants with the index that the policy will use.
type matcher struct {
	grants   []*grant
	patterns []index.Pattern
	index    *index.Index
}

func newMatcher(grants []*grant) (*matcher, error) {
	m := &matcher{grants: grants}
	for _, g := range grants {
		patterns, err := index.Parse(g.pattern)
		if err != nil {
			return nil, fmt.Errorf("no pattern can name %.200s: %w; rename it, and run again", quote.Single(g.node.path), err)
		}
		m.patterns = append(m.patterns, patterns[0])
	}
	m.index = index.New(m.patterns)
	return m, nil
}

// match returns the ids of the grants that cover path, from the widest to the narrowest. The last is the one that should
// decide.
func (m *matcher) match(path string) []int32 {
	names := strings.Split(path, "/")
	ids := slices.DeleteFunc(m.index.Match(path, nil), func(id int32) bool {
		g := m.grants[id]
		if g.node.parent == nil && g.scope == similar {
			return path != "."
		}
		return g.accidental != nil && g.accidental[names[g.node.depth-1]] != nil
	})
	slices.SortFunc(ids, func(a, b int32) int {
		return cmp.Or(narrower(m.grants[a], m.grants[b]), m.patterns[a].Specificity()-m.patterns[b].Specificity(), int(a-b))
	})
	return slices.Compact(ids)
}

// inherit gives each grant the rights of the wider grants that overlap it, since only one whitelist applies to a path.
// If a wider grant's pattern is as specific or more, it would win, so it gets an exception for the narrower one.
func (m *matcher) inherit() {
	for _, g := range m.grants {
		g.allow |= g.own
		for _, sample := range g.samples {
			ids := m.match(sample)
			if len(ids) == 0 {
				continue
			}
			last := ids[len(ids)-1]
			deciding := m.grants[last]
			for _, id := range ids[:len(ids)-1] {
				wider := m.grants[id]
				deciding.allow |= wider.own
				deciding.under = wider
				if m.patterns[id].Specificity() >= m.patterns[last].Specificity() {
					wider.except[deciding.pattern] = true
					deciding.pinned = true
				}
			}
		}
	}
}

// propagation says that the grant to must also allow whichever of rights the source grant allows.
type propagation struct {
	to     *grant
	rights groups.Set
}

// alignPairs widens the grants at the two ends of each rename and link until the operation is allowed. A rename may not
// make a file readable, nor protect a file that is still open, and the names of a hard link may not differ in read or
// write rights at all. A grant is revisited only when it gains a right, so the time is linear.
func (m *matcher) alignPairs(pairs map[pair]bool) {
	readRights := read | list
	writeRights := edit | appendTo
	propagations := map[*grant][]propagation{}
	for p := range pairs {
		from := m.decidingGrant(p.from)
		to := m.decidingGrant(p.to)
		if from == nil || to == nil {
			continue
		}
		forward := read | writeRights
		back := readRights
		if p.hardLink {
			forward = readRights | writeRights
			back = readRights | writeRights
		} else if p.from.folder {
			forward |= write | list
		}
		propagations[from] = append(propagations[from], propagation{to, forward})
		propagations[to] = append(propagations[to], propagation{from, back})
	}
	for todo := slices.Clone(m.grants); len(todo) > 0; todo = todo[1:] {
		for _, f := range propagations[todo[0]] {
			if gain := todo[0].allow & f.rights &^ f.to.allow; gain != 0 {
				f.to.allow |= gain
				f.to.widened = true
				todo = append(todo, f.to)
			}
		}
	}
}

// decidingGrant returns the narrowest grant that covers n, or nil.
func (m *matcher) decidingGrant(n *node) *grant {
	if ids := m.match(n.path); len(ids) > 0 {
		return m.grants[ids[len(ids)-1]]
	}
	return nil
}

// redundant reports whether the grant allows nothing, or a wider one says the same.
func (g *grant) redundant() bool {
	if g.allow == 0 {
		return true
	}
	if g.scope != exact || g.pinned || g.under == nil {
		return false
	}
	return g.under.allow == g.allow && len(g.under.except) == 0
}
