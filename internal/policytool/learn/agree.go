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

// match gives the ids of the grants that cover path, with the one meant for it last.
func (m *matcher) match(path string) []int32 {
	names := strings.Split(path, "/")
	ids := slices.DeleteFunc(m.index.Match(path, nil), func(id int32) bool {
		g := m.grants[id]
		if g.node.parent == nil && g.reach == similar {
			return path != "."
		}
		return g.spared != nil && g.spared[names[g.node.depth-1]] != nil
	})
	slices.SortFunc(ids, func(a, b int32) int {
		return cmp.Or(narrower(m.grants[a], m.grants[b]), m.patterns[a].Specificity()-m.patterns[b].Specificity(), int(a-b))
	})
	return slices.Compact(ids)
}

// inherit gives each grant the rights of the wider ones, since only one whitelist
// counts on a path. A wider one that would outrank it, or tie, gets an exception.
func (m *matcher) inherit() {
	for _, g := range m.grants {
		g.allow |= g.own
		for _, sample := range g.samples {
			ids := m.match(sample)
			if len(ids) == 0 {
				continue
			}
			last := ids[len(ids)-1]
			meant := m.grants[last]
			for _, id := range ids[:len(ids)-1] {
				wider := m.grants[id]
				meant.allow, meant.under = meant.allow|wider.own, wider
				if m.patterns[id].Specificity() >= m.patterns[last].Specificity() {
					wider.except[meant.pattern], meant.pinned = true, true
				}
			}
		}
	}
}

// flow says that a grant must allow those of some rights that another does.
type flow struct {
	to     *grant
	rights groups.Set
}

// align treats the ends of each rename and link alike. A rename may not reveal a file,
// nor protect one that is still open, and a link's names may not differ at all.
// A grant is revisited only when it gains a right, so this is linear.
func (m *matcher) align(pairs map[pair]bool) {
	sight, content := read|list, edit|appendTo
	flows := map[*grant][]flow{}
	for p := range pairs {
		from, to := m.meantFor(p.from), m.meantFor(p.to)
		if from == nil || to == nil {
			continue
		}
		forth, back := read|content, sight
		if p.hardLink {
			forth, back = sight|content, sight|content
		} else if p.from.folder {
			forth |= write | list
		}
		flows[from], flows[to] = append(flows[from], flow{to, forth}), append(flows[to], flow{from, back})
	}
	for todo := slices.Clone(m.grants); len(todo) > 0; todo = todo[1:] {
		for _, f := range flows[todo[0]] {
			if gain := todo[0].allow & f.rights &^ f.to.allow; gain != 0 {
				f.to.allow, f.to.widened = f.to.allow|gain, true
				todo = append(todo, f.to)
			}
		}
	}
}

func (m *matcher) meantFor(n *node) *grant {
	if ids := m.match(n.path); len(ids) > 0 {
		return m.grants[ids[len(ids)-1]]
	}
	return nil
}

// redundant reports whether the grant allows nothing, or a wider one says the same.
func (g *grant) redundant() bool {
	return g.allow == 0 || g.reach == exact && !g.pinned && g.under != nil && g.under.allow == g.allow && len(g.under.except) == 0
}
