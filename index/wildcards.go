package index

import (
	"cmp"
	"slices"
	"strings"
)

// wildcards are the edges of one node that are globs. Past a handful they are
// filed under their literal text, so a name meets only those it might match.
type wildcards struct {
	byGlob  map[string]*node
	loose   []*node
	shelves []shelf
}

// fewWildcards are quicker to try one by one than to look up.
const fewWildcards = 8

type anchor uint8

const (
	atStart anchor = iota
	atEnd
	anywhere
)

// shelf holds the edges whose literal text has one length and one position.
type shelf struct {
	anchor anchor
	length int
	edges  map[string][]*node
	sieve  sieve // of edges
}

func (s *shelf) under(key string) []*node {
	if !s.sieve.mayHave(key) {
		return nil
	}
	return s.edges[key]
}

const (
	// maxInfix keeps few the shelves that are searched at every offset of a name.
	maxInfix = 16
	// maxAffix is NAME_MAX: no name is told apart by more.
	maxAffix = 255
)

// label is literal text that every name matching a glob has.
type label struct {
	anchor anchor
	text   string
}

func (w *wildcards) add(child *node) {
	if w.byGlob == nil {
		w.byGlob = map[string]*node{}
	}
	w.byGlob[child.edge.text] = child
	labels := labelsOf(child.edge)
	if len(w.loose) < fewWildcards || len(labels) == 0 {
		w.loose = append(w.loose, child)
		return
	}
	// Globs come in families that share their longest text, such as a1*.generated.go.
	best := slices.MinFunc(labels, func(a, b label) int {
		return cmp.Or(w.crowd(a)-w.crowd(b), len(b.text)-len(a.text))
	})
	i := w.shelfOf(best)
	if i < 0 {
		i = len(w.shelves)
		w.shelves = append(w.shelves, shelf{anchor: best.anchor, length: len(best.text), edges: map[string][]*node{}})
	}
	w.shelves[i].sieve.add(best.text)
	w.shelves[i].edges[best.text] = append(w.shelves[i].edges[best.text], child)
}

func labelsOf(s *segment) []label {
	head := func(text string, n int) string { return text[:min(len(text), n)] }
	tail := func(text string, n int) string { return text[max(len(text)-n, 0):] }
	return slices.DeleteFunc([]label{
		{atStart, head(s.prefix, maxAffix)},
		{atEnd, tail(s.suffix, maxAffix)},
		{anywhere, head(s.infix, maxInfix)},
		{anywhere, tail(s.infix, maxInfix)},
	}, func(l label) bool { return l.text == "" })
}

func (w *wildcards) shelfOf(l label) int {
	return slices.IndexFunc(w.shelves, func(s shelf) bool { return s.anchor == l.anchor && s.length == len(l.text) })
}

// crowd is the number of edges already filed under a label.
func (w *wildcards) crowd(l label) int {
	if i := w.shelfOf(l); i >= 0 {
		return len(w.shelves[i].edges[l.text])
	}
	return 0
}

// follow appends the children whose glob matches name.
func (w *wildcards) follow(name string, reached []*node) []*node {
	reached = appendMatching(reached, w.loose, name)
	for i := range w.shelves {
		s := &w.shelves[i]
		switch last := len(name) - s.length; {
		case last < 0:
		case s.anchor == atStart:
			reached = appendMatching(reached, s.under(name[:s.length]), name)
		case s.anchor == atEnd:
			reached = appendMatching(reached, s.under(name[last:]), name)
		default:
			for at := range last + 1 {
				key := name[at : at+s.length]
				if edges := s.under(key); edges != nil && strings.Index(name, key) == at {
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
