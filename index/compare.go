package index

import (
	"cmp"
	"slices"
	"strings"
)

// Covers reports whether it is proved that p matches every path that q does.
func (p Pattern) Covers(q Pattern) bool {
	a := p.segments
	b := q.segments
	// As in glob matching, a mismatch only ever has to backtrack to the latest **.
	i := 0
	j := 0
	lastDoubleStar := -1 // the position in a of the latest **
	resume := 0          // the position in b up to which that ** has matched
	for j < len(b) {
		switch {
		case i < len(a) && a[i].kind == doubleStar:
			lastDoubleStar = i
			resume = j
			i++
		case i < len(a) && a[i].covers(&b[j]):
			i++
			j++
		case lastDoubleStar >= 0:
			resume++
			i = lastDoubleStar + 1
			j = resume
		default:
			return false
		}
	}
	return i == len(a) || i == len(a)-1 && a[i].kind == doubleStar
}

// covers reports whether s is known to match every name that other does.
func (s *segment) covers(other *segment) bool {
	switch {
	case other.kind == doubleStar:
		return false
	case other.kind == literal:
		return s.mayOverlap(other)
	}
	if s.kind != wild {
		return false
	}
	if s.text == other.text {
		return true
	}
	return s.oneStar && strings.HasPrefix(other.prefix, s.prefix) && strings.HasSuffix(other.suffix, s.suffix)
}

// Overlap looks for a path that both patterns match. If it finds none, there is none. Where both patterns have a complex
// glob for the same name, the example is a guess that the caller must check.
func (p *Pattern) Overlap(q *Pattern) (example string, found bool) {
	a := p.segments
	b := q.segments
	if !endsMayOverlap(a, b) {
		return "", false
	}
	m := overlapSearch{a: a, b: b, tried: make([]bool, (len(a)+1)*(len(b)+1))}
	if !m.from(0, 0) {
		return "", false
	}
	slices.Reverse(m.names)
	if len(m.names) == 0 && (len(a) == 0 || len(b) == 0) {
		return ".", true
	}
	return cmp.Or(strings.Join(m.names, "/"), exampleName), true
}

// endsMayOverlap compares the segments after the last ** and before the first. It rules out most pairs of patterns without
// allocating.
func endsMayOverlap(a, b []segment) bool {
	for i, j := len(a)-1, len(b)-1; min(i, j) >= 0 && a[i].kind != doubleStar && b[j].kind != doubleStar; i, j = i-1, j-1 {
		if !a[i].mayOverlap(&b[j]) {
			return false
		}
	}
	lead := 0
	for lead < min(len(a), len(b)) && a[lead].kind != doubleStar && b[lead].kind != doubleStar {
		lead++
	}
	// Compare backwards, because related patterns tend to differ in their last names.
	for i := lead - 1; i >= 0; i-- {
		if !a[i].mayOverlap(&b[i]) {
			return false
		}
	}
	return true
}

// overlapSearch is the search for a path that two patterns match.
type overlapSearch struct {
	a, b  []segment
	tried []bool   // for each pair of positions in a and b, whether from has visited it
	names []string // from the last to the first
}

// from reports whether a[i:] and b[j:] match a common path, and appends that path's names. It first lets a ** match no
// name, which keeps examples short.
func (m *overlapSearch) from(i, j int) bool {
	tried := &m.tried[i*(len(m.b)+1)+j]
	if *tried {
		return false
	}
	*tried = true
	deepA := i < len(m.a) && m.a[i].kind == doubleStar
	deepB := j < len(m.b) && m.b[j].kind == doubleStar
	switch {
	case deepA && m.from(i+1, j), deepB && m.from(i, j+1):
		return true
	case i == len(m.a) || j == len(m.b):
		return i == len(m.a) && j == len(m.b)
	case deepA && !deepB && m.from(i, j+1):
		m.names = append(m.names, m.b[j].sample())
	case deepB && !deepA && m.from(i+1, j):
		m.names = append(m.names, m.a[i].sample())
	case !deepA && !deepB && m.a[i].mayOverlap(&m.b[j]) && m.from(i+1, j+1):
		m.names = append(m.names, m.a[i].sharedName(&m.b[j]))
	default:
		return false
	}
	return true
}

func (s *segment) sample() string { return cmp.Or(s.example, s.text) }

// mayOverlap reports whether some name may match both segments. The answer is exact unless both are globs. Neither may be a
// **.
func (s *segment) mayOverlap(other *segment) bool {
	switch {
	case s.kind == literal && other.kind == literal:
		return s.text == other.text
	case s.kind == literal:
		return other.matches(s.text)
	case other.kind == literal:
		return s.matches(other.text)
	}
	suffixesAgree := strings.HasSuffix(s.suffix, other.suffix) || strings.HasSuffix(other.suffix, s.suffix)
	if !suffixesAgree {
		return false
	}
	return strings.HasPrefix(s.prefix, other.prefix) || strings.HasPrefix(other.prefix, s.prefix)
}

// sharedName returns a name that both segments match, or a guess if none of its candidates does.
func (s *segment) sharedName(other *segment) string {
	if s.kind == literal {
		return s.text
	}
	if other.kind == literal {
		return other.text
	}
	prefix := max(s.prefix, other.prefix)
	suffix := s.suffix
	if len(other.suffix) > len(suffix) {
		suffix = other.suffix
	}
	for _, name := range []string{s.example, other.example, prefix + exampleName + suffix, prefix + s.infix + other.infix + suffix, s.example + other.example} {
		if s.matches(name) && other.matches(name) {
			return name
		}
	}
	return other.example + s.example
}

// Lead is the path that p spells out before its first wildcard, which is "." if there is none.
func (p Pattern) Lead() string {
	var names []string
	for i := 0; i < len(p.segments) && p.segments[i].kind == literal; i++ {
		names = append(names, p.segments[i].text)
	}
	return cmp.Or(strings.Join(names, "/"), ".")
}
