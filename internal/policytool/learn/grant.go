package learn

import (
	"cmp"

	"github.com/sandboxfs/sandboxfs/groups"
)

// The reasons for a pattern that covers more than the paths in the log.
const (
	madeFolder    = "a folder that the run made"
	movedFolder   = "a folder that was moved, with all that it holds"
	removedFolder = "a folder that was removed"
	gitFolder     = "git's files vary by run; hooks and config stay protected"
	gitRead       = "the files that git reads vary by run"
	store         = "a store whose names are hashes"
	everything    = "done to everything in it"
	everyFile     = "every file in it was read"
	folderAlone   = "the folder itself; the [] keep out what it holds"
	temporary     = "a name that varies by run"
)

// reach orders the patterns that start at one depth, from the widest.
type reach int

const (
	similar reach = iota // the names of a shape
	beneath              // a folder and all in it
	entries              // what a folder holds directly
	exact
)

// grant is one pattern, and the rights to allow on it.
type grant struct {
	pattern string
	node    *node
	reach   reach
	// own are the rights that were taken under it, and allow those with what it inherits.
	own, allow groups.Set
	except     map[string]bool
	// spared are the names that its shape matches by accident.
	spared map[string]*node
	// samples are paths that it must decide.
	samples []string
	// under would decide in its place, and pinned says that an exception names it.
	under  *grant
	pinned bool
	// note says where it goes beyond the log, and widened that a rename or link added rights.
	note    string
	widened bool
}

// narrower orders grants so that the last to match a path is the one meant for it.
func narrower(a, b *grant) int {
	return cmp.Or(cmp.Compare(a.node.depth, b.node.depth), cmp.Compare(a.reach, b.reach))
}

// plan is the grants, in the tree's order.
type plan struct {
	grants    []*grant
	byPattern map[string]*grant
}

// add joins grants of the same pattern, as the temporary names of one shape are.
func (p *plan) add(n *node, r reach, pattern string, rights groups.Set, note string, samples ...string) *grant {
	g := p.byPattern[pattern]
	if g == nil {
		g = &grant{pattern: pattern, node: n, reach: r, note: note, except: map[string]bool{}}
		p.byPattern[pattern], p.grants = g, append(p.grants, g)
	}
	g.own |= rights
	g.samples = append(g.samples, samples...)
	return g
}

// cover adds the grants for n and all beneath it. Wider ones already give the rights in given.
func (p *plan) cover(n *node, given groups.Set) {
	switch shape := n.shape(); {
	case shape != "" && n.folder:
		p.add(n, similar, patternOf(n.parent.path, shape, "**"), n.total(), temporary, n.path, anyEntry(n.path))
	case shape != "":
		p.add(n, similar, patternOf(n.parent.path, shape), n.needs, temporary, n.path)
	case n.whole != "":
		p.add(n, beneath, patternOf(n.path, "**"), n.total(), n.whole, n.path, anyEntry(n.path))
	case n.folder:
		p.coverFolder(n, given)
	case n.needs&^given != 0 || n.paired:
		p.add(n, exact, patternOf(n.path), n.needs, "", n.path)
	}
}

func (p *plan) coverFolder(n *node, given groups.Set) {
	if n.uniform&^given != 0 {
		pattern, note := patternOf(n.path, "**"), everything
		if n.path == ".git" {
			note = gitRead
		} else if n.parent == nil && n.needs != 0 {
			pattern = patternOf(".", "*", "**") // the root's own rule must be the one to match it
		}
		p.add(n, beneath, pattern, n.uniform, note, anyEntry(n.path), anyEntry(anyEntry(n.path)))
		given |= n.uniform
	}
	if n.parent == nil && n.needs != 0 {
		p.add(n, similar, patternOf("."), n.needs, "the root itself", ".").except[patternOf(".", "*", "**")] = true
	} else if n.needs&^given != 0 || n.paired {
		p.add(n, exact, alone(patternOf(n.path)), n.needs, folderAlone, n.path)
	}
	// A folder can be listed once its entries may appear in a listing.
	direct, note := n.flat&^given, ""
	if direct != 0 {
		note = everyFile
	}
	if n.listed {
		direct |= list &^ given
	}
	if direct != 0 {
		p.add(n, entries, patternOf(n.path, "*"), direct, note, anyEntry(n.path))
	}
	for _, child := range n.sorted() {
		if child.folder {
			p.cover(child, given)
		} else {
			p.cover(child, given|direct)
		}
	}
}
