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
	edge       *segment // the segment that leads to this node; nil at the root
	id         int
	depth      int
	literals   map[string]*node
	keyFilter  keyFilter // of the keys of literals
	wild       *wildcards
	doubleStar *node
	ends       []int32 // the patterns that end here
	onward     []int32 // the patterns that can match beneath a path that ends here
}

// usualStates is the size of the stack buffer for the nodes that one path reaches.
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
		if n.isDoubleStar() {
			n.onward = append(n.onward, int32(id))
		}
	}
	return x
}

func (n *node) isDoubleStar() bool { return n.edge != nil && n.edge.kind == doubleStar }

func (n *node) literal(name string) *node {
	if !n.keyFilter.mayHave(name) {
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
	case doubleStar:
		if n.doubleStar == nil {
			n.doubleStar = x.newNode(n, seg)
		}
		return n.doubleStar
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
		n.keyFilter.add(seg.text)
	}
	return n.literals[seg.text]
}

// walk returns the nodes that path reaches. It appends each step's nodes to states and then moves them to the front, so
// it does not allocate if the caller's buffer is large enough.
func (x *Index) walk(path string, states []*node) []*node {
	states = enterDoubleStars(append(states, x.root))
	if path == "." {
		return states
	}
	for more := true; more && len(states) > 0; {
		var name string
		name, path, more = strings.Cut(path, "/")
		before := len(states)
		for _, n := range states[:before] {
			if n.isDoubleStar() {
				states = append(states, n)
			}
			if child := n.literal(name); child != nil {
				states = append(states, child)
			}
			if n.wild != nil {
				states = n.wild.follow(name, states)
			}
		}
		reached := copy(states, states[before:])
		states = enterDoubleStars(states[:reached])
	}
	return states
}

// enterDoubleStars adds each node's ** child to states, because a ** also matches zero names.
func enterDoubleStars(states []*node) []*node {
	// A linear search for duplicates is fastest for a few states but quadratic for many, which are sorted and compacted
	// instead.
	many := len(states) > usualStates
	for _, n := range states {
		if n.doubleStar != nil && (many || !slices.Contains(states, n.doubleStar)) {
			states = append(states, n.doubleStar)
		}
	}
	if many {
		return slices.Compact(sortByID(states))
	}
	return states
}

func sortByID(states []*node) []*node {
	slices.SortFunc(states, func(a, b *node) int { return a.id - b.id })
	return states
}

// Match appends the patterns that match path to ids, in no particular order.
func (x *Index) Match(path string, ids []int32) []int32 {
	var buffer [usualStates]*node
	for _, n := range x.walk(path, buffer[:0]) {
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
				if len(rest) > 0 && rest[0].kind == doubleStar {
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
	// Ignore a node that has no child but a **: the walk has entered that ** too, so the node adds nothing.
	finished := func(n *node) bool { return !n.isDoubleStar() && n.literals == nil && n.wild == nil }
	underA := slices.DeleteFunc(x.walk(a, nil), finished)
	underB := slices.DeleteFunc(x.walk(b, nil), finished)
	return slices.Equal(sortByID(underA), sortByID(underB))
}

// Through appends the patterns that name path's last component literally, as a parent folder of what they match. A
// wildcard that matches the component does not count.
func (x *Index) Through(path string, ids []int32) []int32 {
	var buffer [usualStates]*node
	for _, n := range x.walk(path, buffer[:0]) {
		if n.edge != nil && n.edge.kind == literal {
			ids = append(ids, n.onward...)
		}
	}
	return ids
}
