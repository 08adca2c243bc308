package learn

import (
	"maps"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// exceptAccidental adds an exception to each name glob for the files that it matches by accident, such as sediment
// beside sedX7k2Qa.
func (r *Run) exceptAccidental(m *matcher) {
	seen := map[*node]bool{}
	for _, g := range m.grants {
		dir := g.node.parent
		if g.scope != similar || dir == nil || seen[dir] {
			continue
		}
		seen[dir] = true
		for _, child := range dir.children {
			if child.nameGlob() == "" {
				m.exceptAccidental(child)
			}
		}
		_ = r.ground.Entries(dir.path, func(e vfs.Entry) bool { // a folder that is gone needs no exceptions
			// Make no exception for a hashed name, because the next run may well create the same name as an earlier run did.
			if dir.children[e.Name] == nil && !isHashed(e.Name) {
				m.exceptAccidental(&node{name: e.Name, path: vfs.Join(dir.path, e.Name), depth: dir.depth + 1, parent: dir, folder: e.Kind == syscall.S_IFDIR})
			}
			return true
		})
	}
}

// exceptAccidental adds an exception for n to each name glob in n's folder that matches it.
func (m *matcher) exceptAccidental(n *node) {
	for _, id := range m.index.Match(n.path, nil) {
		if g := m.grants[id]; g.scope == similar && g.node.parent == n.parent {
			if g.accidental == nil {
				g.accidental = map[string]*node{}
			}
			g.accidental[n.name] = n
			if n.folder {
				g.except[patternOf(n.path, "**")] = true
			} else {
				g.except[patternOf(n.path)] = true
			}
		}
	}
}

// coverAccidental adds a grant for each name that two exceptions would leave uncovered: the name is excepted from a name
// glob, and that glob from a wider pattern. It reports whether it added any.
func (p *plan) coverAccidental() bool {
	before := len(p.grants)
	for _, g := range p.grants {
		if !g.pinned {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(g.accidental)) {
			if n := g.accidental[name]; n.folder {
				p.add(n, exact, withoutDescendants(patternOf(n.path)), 0, folderAlone, n.path)
			} else {
				p.add(n, exact, patternOf(n.path), 0, "", n.path)
			}
		}
	}
	return len(p.grants) > before
}
