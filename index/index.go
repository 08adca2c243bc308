package index

import (
	"iter"
	"slices"
	"strings"
)

// Index is a trie of patterns, one edge a name, walked as an automaton.
// A pattern is known by its position in the slice given to New.
// It is safe for concurrent use.
type Index struct {
	patterns []Pattern
	root     *node
	nodes    int
}

type node struct {
	edge     *segment // what leads here; nil at the root
	id       int
	depth    int
	literals map[string]*node
	sieve    sieve // of literals
	wild     *wildcards
	deep     *node
	ends     []int32 // the patterns that end here
	onward   []int32 // the patterns that can match beneath a path that ends here
}

// usualStates is room on the stack for the nodes that one path reaches.
const usualStates = 32

// New compiles patterns.
func New(patterns []Pattern) *Index {
	x := &Index{patterns: patterns, root: &node{}}
	for id := range patterns {
		n := x.root
		for i := range patterns[id].segments {
			n.onward = append(n.onward, int32(id))
			n = x.child(n, &patterns[id].segments[i])
		}
		n.ends = append(n.ends, int32(id))
		if n.isDeep() {
			n.onward = append(n.onward, int32(id))
		}
	}
	return x
}

func (n *node) isDeep() bool { return n.edge != nil && n.edge.kind == deep }

func (n *node) literal(name string) *node {
	if !n.sieve.mayHave(name) {
		return nil
	}
	return n.literals[name]
}

func (x *Index) newNode(parent *node, seg *segment) *node {
	x.nodes++
	return &node{edge: seg, id: x.nodes, depth: parent.depth + 1}
}

func (x *Index) child(n *node, seg *segment) *node {
	switch seg.kind {
	case deep:
		if n.deep == nil {
			n.deep = x.newNode(n, seg)
		}
		return n.deep
	case wild:
		if n.wild == nil {
			n.wild = &wildcards{}
		}
		if n.wild.byGlob[seg.text] == nil {
			n.wild.add(x.newNode(n, seg))
		}
		return n.wild.byGlob[seg.text]
	}
	if n.literals == nil {
		n.literals = map[string]*node{}
	}
	if n.literals[seg.text] == nil {
		n.literals[seg.text] = x.newNode(n, seg)
		n.sieve.add(seg.text)
	}
	return n.literals[seg.text]
}

// walk gives the nodes that path reaches. It builds each step's nodes behind
// the last one's in states, so a caller's stack buffer spares it any allocation.
func (x *Index) walk(path string, states []*node) []*node {
	states = enterDeep(append(states, x.root))
	if path == "." {
		return states
	}
	for more := true; more && len(states) > 0; {
		var name string
		name, path, more = strings.Cut(path, "/")
		before := len(states)
		for _, n := range states[:before] {
			if n.isDeep() {
				states = append(states, n)
			}
			if child := n.literal(name); child != nil {
				states = append(states, child)
			}
			if n.wild != nil {
				states = n.wild.follow(name, states)
			}
		}
		states = enterDeep(states[:copy(states, states[before:])])
	}
	return states
}

// enterDeep adds the ** that follow the nodes, since those match no name too.
func enterDeep(states []*node) []*node {
	// A search for each is quickest among a few, and quadratic among many.
	many := len(states) > usualStates
	for _, n := range states {
		if n.deep != nil && (many || !slices.Contains(states, n.deep)) {
			states = append(states, n.deep)
		}
	}
	if many {
		return slices.Compact(inOrder(states))
	}
	return states
}

func inOrder(states []*node) []*node {
	slices.SortFunc(states, func(a, b *node) int { return a.id - b.id })
	return states
}

// Match appends the patterns that match path to ids, in no particular order.
func (x *Index) Match(path string, ids []int32) []int32 {
	var room [usualStates]*node
	for _, n := range x.walk(path, room[:0]) {
		ids = append(ids, n.ends...)
	}
	return ids
}

// Beneath yields the patterns that can match beneath dir, each with an example
// of such a path. A pattern that can do so in several ways comes once for each.
func (x *Index) Beneath(dir string) iter.Seq2[int32, string] {
	return func(yield func(int32, string) bool) {
		for _, n := range x.walk(dir, nil) {
			for _, id := range n.onward {
				rest := x.patterns[id].segments[n.depth:]
				if len(rest) > 0 && rest[0].kind == deep {
					continue // the walk has entered that ** too
				}
				if !yield(id, exampleBeneath(dir, rest)) {
					return
				}
			}
		}
	}
}

// SameBeneath reports whether it is proved that the same patterns match a/rest
// and b/rest, for every rest.
func (x *Index) SameBeneath(a, b string) bool {
	// A node that only leads to its ** adds nothing to that **, which is there too.
	finished := func(n *node) bool { return !n.isDeep() && n.literals == nil && n.wild == nil }
	underA := slices.DeleteFunc(x.walk(a, nil), finished)
	underB := slices.DeleteFunc(x.walk(b, nil), finished)
	return slices.Equal(inOrder(underA), inOrder(underB))
}

// Through appends the patterns that spell out path's last name as a folder on
// their way. A wildcard spells out none.
func (x *Index) Through(path string, ids []int32) []int32 {
	for _, n := range x.walk(path, nil) {
		if n.edge != nil && n.edge.kind == literal {
			ids = append(ids, n.onward...)
		}
	}
	return ids
}
