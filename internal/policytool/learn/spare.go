package learn

import (
	"maps"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// spare takes out of each shape the files that it matches by accident, such as sediment beside sedX7k2Qa.
func (r *Run) spare(m *matcher) {
	seen := map[*node]bool{}
	for _, g := range m.grants {
		dir := g.node.parent
		if g.reach != similar || dir == nil || seen[dir] {
			continue
		}
		seen[dir] = true
		for _, child := range dir.children {
			if child.shape() == "" {
				m.spare(child)
			}
		}
		_ = r.ground.Entries(dir.path, func(e vfs.Entry) bool { // a folder that is gone has none to spare
			// The next run may well make a hashed name that an earlier one did.
			if dir.children[e.Name] == nil && !isHashed(e.Name) {
				m.spare(&node{name: e.Name, path: vfs.Join(dir.path, e.Name), depth: dir.depth + 1, parent: dir, folder: e.Kind == syscall.S_IFDIR})
			}
			return true
		})
	}
}

func (m *matcher) spare(n *node) {
	for _, id := range m.index.Match(n.path, nil) {
		if g := m.grants[id]; g.reach == similar && g.node.parent == n.parent {
			if g.spared == nil {
				g.spared = map[string]*node{}
			}
			g.spared[n.name] = n
			if n.folder {
				g.except[patternOf(n.path, "**")] = true
			} else {
				g.except[patternOf(n.path)] = true
			}
		}
	}
}

// keepSpared gives a grant to each name that two exceptions would leave with none:
// it is taken out of a shape, and that shape out of a wider pattern. It reports whether there were any.
func (p *plan) keepSpared() bool {
	before := len(p.grants)
	for _, g := range p.grants {
		if !g.pinned {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(g.spared)) {
			if n := g.spared[name]; n.folder {
				p.add(n, exact, alone(patternOf(n.path)), 0, folderAlone, n.path)
			} else {
				p.add(n, exact, patternOf(n.path), 0, "", n.path)
			}
		}
	}
	return len(p.grants) > before
}
