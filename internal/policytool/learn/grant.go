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

// scope says which paths a grant's pattern covers. Among patterns that start at the same depth, a lower scope is wider.
type scope int

const (
	similar scope = iota // the names that match a name glob, such as tmp??????
	beneath              // a folder and all in it
	entries              // what a folder holds directly
	exact
)

// grant is one pattern, and the rights to allow on it.
type grant struct {
	pattern string
	node    *node
	scope   scope
	// own are the rights that the run used on the pattern's paths. allow adds those that the grant inherits.
	own, allow groups.Set
	except     map[string]bool
	// accidental holds the files that the grant's name glob matches by accident, by name.
	accidental map[string]*node
	// samples are paths that this grant must be the one to decide.
	samples []string
	// under is the next wider grant, which would decide if this one were removed. pinned says that another grant has an
	// exception for this one's pattern, so this one must stay.
	under  *grant
	pinned bool
	// note says why the pattern covers more than the log shows. widened says that a rename or link added rights.
	note    string
	widened bool
}

// narrower orders grants from the widest to the narrowest.
func narrower(a, b *grant) int {
	return cmp.Or(cmp.Compare(a.node.depth, b.node.depth), cmp.Compare(a.scope, b.scope))
}

// plan is the grants, in the tree's order.
type plan struct {
	grants    []*grant
	byPattern map[string]*grant
}

// add adds a grant, or merges it into the one with the same pattern. Temporary files with the same name glob share a
// grant this way.
func (p *plan) add(n *node, r scope, pattern string, rights groups.Set, note string, samples ...string) *grant {
	g := p.byPattern[pattern]
	if g == nil {
		g = &grant{pattern: pattern, node: n, scope: r, note: note, except: map[string]bool{}}
		p.byPattern[pattern] = g
		p.grants = append(p.grants, g)
	}
	g.own |= rights
	g.samples = append(g.samples, samples...)
	return g
}

// cover adds the grants for n and everything beneath it. given holds the rights that wider grants already allow there.
func (p *plan) cover(n *node, given groups.Set) {
	nameGlob := n.nameGlob()
	switch {
	case nameGlob != "" && n.folder:
		p.add(n, similar, patternOf(n.parent.path, nameGlob, "**"), n.total(), temporary, n.path, anyEntry(n.path))
	case nameGlob != "":
		p.add(n, similar, patternOf(n.parent.path, nameGlob), n.needs, temporary, n.path)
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
		pattern := patternOf(n.path, "**")
		note := everything
		if n.path == ".git" {
			note = gitRead
		} else if n.parent == nil && n.needs != 0 {
			pattern = patternOf(".", "*", "**") // the root's own rule must be the one to match it
		}
		p.add(n, beneath, pattern, n.uniform, note, anyEntry(n.path), anyEntry(anyEntry(n.path)))
		given |= n.uniform
	}
	if n.parent == nil && n.needs != 0 {
		rootGrant := p.add(n, similar, patternOf("."), n.needs, "the root itself", ".")
		rootGrant.except[patternOf(".", "*", "**")] = true
	} else if n.needs&^given != 0 || n.paired {
		p.add(n, exact, withoutDescendants(patternOf(n.path)), n.needs, folderAlone, n.path)
	}
	// A folder can be listed once its entries may appear in a listing.
	direct := n.flat &^ given
	note := ""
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
