package index

import (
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
}

// maxKey keeps the number of shelves small, whatever the patterns are.
const maxKey = 16

func (w *wildcards) add(child *node) {
	if w.byGlob == nil {
		w.byGlob = map[string]*node{}
	}
	w.byGlob[child.edge.text] = child
	anchor, key := keyOf(child.edge)
	if len(w.loose) < fewWildcards || key == "" {
		w.loose = append(w.loose, child)
		return
	}
	i := slices.IndexFunc(w.shelves, func(s shelf) bool { return s.anchor == anchor && s.length == len(key) })
	if i < 0 {
		i = len(w.shelves)
		w.shelves = append(w.shelves, shelf{anchor, len(key), map[string][]*node{}})
	}
	w.shelves[i].edges[key] = append(w.shelves[i].edges[key], child)
}

// keyOf picks the literal text that tells a glob apart best: the longest.
func keyOf(s *segment) (anchor, string) {
	switch longest := max(len(s.prefix), len(s.suffix), len(s.infix)); longest {
	case len(s.prefix):
		return atStart, s.prefix[:min(longest, maxKey)]
	case len(s.suffix):
		return atEnd, s.suffix[longest-min(longest, maxKey):]
	default:
		return anywhere, s.infix[:min(longest, maxKey)]
	}
}

// follow appends the children whose glob matches name.
func (w *wildcards) follow(name string, reached []*node) []*node {
	reached = appendMatching(reached, w.loose, name)
	for i := range w.shelves {
		s := &w.shelves[i]
		switch last := len(name) - s.length; {
		case last < 0:
		case s.anchor == atStart:
			reached = appendMatching(reached, s.edges[name[:s.length]], name)
		case s.anchor == atEnd:
			reached = appendMatching(reached, s.edges[name[last:]], name)
		default:
			for at := range last + 1 {
				key := name[at : at+s.length]
				if edges := s.edges[key]; edges != nil && strings.Index(name, key) == at {
					reached = appendMatching(reached, edges, name)
				}
			}
		}
	}
	return reached
}

func appendMatching(reached, candidates []*node, name string) []*node {
	for _, child := range candidates {
		if child.edge.matches(name) {
			reached = append(reached, child)
		}
	}
	return reached
}
