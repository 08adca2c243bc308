package index

import (
	"cmp"
	"slices"
	"strings"
)

// wildcards holds a node's children whose edges are globs. Beyond the first few, they are indexed by their literal text,
// so that a name is only tried against the globs that it might match.
type wildcards struct {
	byGlob    map[string]*node
	unindexed []*node
	buckets   []bucket
}

// fewWildcards are quicker to try one by one than to look up.
const fewWildcards = 8

// anchor says where in a name a glob's literal text must occur.
type anchor uint8

const (
	atStart anchor = iota
	atEnd
	anywhere
)

// bucket holds the children whose index keys have the same length and anchor.
type bucket struct {
	anchor    anchor
	length    int
	edges     map[string][]*node
	keyFilter keyFilter // of the keys of edges
}

func (s *bucket) lookup(key string) []*node {
	if !s.keyFilter.mayHave(key) {
		return nil
	}
	return s.edges[key]
}

const (
	// maxInfix bounds an unanchored key's length, and so the number of buckets that are searched at every offset of a name.
	maxInfix = 16
	// maxAffix is NAME_MAX. No name is longer, so a longer key would be of no use.
	maxAffix = 255
)

// indexKey is literal text that every name matching a glob has.
type indexKey struct {
	anchor anchor
	text   string
}

func (w *wildcards) add(child *node) {
	if w.byGlob == nil {
		w.byGlob = map[string]*node{}
	}
	w.byGlob[child.edge.text] = child
	keys := indexKeysOf(child.edge)
	if len(w.unindexed) < fewWildcards || len(keys) == 0 {
		w.unindexed = append(w.unindexed, child)
		return
	}
	// Prefer the least used key to the longest, because related globs such as a1*.generated.go often share their longest
	// text.
	best := slices.MinFunc(keys, func(a, b indexKey) int {
		return cmp.Or(w.countWithKey(a)-w.countWithKey(b), len(b.text)-len(a.text))
	})
	i := w.bucketOf(best)
	if i < 0 {
		i = len(w.buckets)
		w.buckets = append(w.buckets, bucket{anchor: best.anchor, length: len(best.text), edges: map[string][]*node{}})
	}
	w.buckets[i].keyFilter.add(best.text)
	w.buckets[i].edges[best.text] = append(w.buckets[i].edges[best.text], child)
}

func indexKeysOf(s *segment) []indexKey {
	head := func(text string, n int) string { return text[:min(len(text), n)] }
	tail := func(text string, n int) string { return text[max(len(text)-n, 0):] }
	return slices.DeleteFunc([]indexKey{
		{atStart, head(s.prefix, maxAffix)},
		{atEnd, tail(s.suffix, maxAffix)},
		{anywhere, head(s.infix, maxInfix)},
		{anywhere, tail(s.infix, maxInfix)},
	}, func(l indexKey) bool { return l.text == "" })
}

func (w *wildcards) bucketOf(l indexKey) int {
	return slices.IndexFunc(w.buckets, func(s bucket) bool { return s.anchor == l.anchor && s.length == len(l.text) })
}

// countWithKey returns the number of children already indexed under a key.
func (w *wildcards) countWithKey(l indexKey) int {
	if i := w.bucketOf(l); i >= 0 {
		return len(w.buckets[i].edges[l.text])
	}
	return 0
}

// follow appends the children whose glob matches name.
func (w *wildcards) follow(name string, reached []*node) []*node {
	reached = appendMatching(reached, w.unindexed, name)
	for i := range w.buckets {
		s := &w.buckets[i]
		last := len(name) - s.length
		switch {
		case last < 0: // the name is shorter than this bucket's keys
		case s.anchor == atStart:
			reached = appendMatching(reached, s.lookup(name[:s.length]), name)
		case s.anchor == atEnd:
			reached = appendMatching(reached, s.lookup(name[last:]), name)
		default:
			for at := range last + 1 {
				key := name[at : at+s.length]
				// Use only a key's first occurrence in the name, so that no child is appended twice.
				if edges := s.lookup(key); edges != nil && strings.Index(name, key) == at {
					reached = appendMatching(reached, edges, name)
				}
			}
		}
	}
	return reached
}

func appendMatching(reached, candidates []*node, name string) []*node {
	for _, child := range candidates {
		if child.edge.mayMatch(name) && child.edge.matches(name) {
			reached = append(reached, child)
		}
	}
	return reached
}
