package index

import (
	"cmp"
	"slices"
	"strings"
)

// Covers reports whether it is proved that p matches every path that q does.
func (p Pattern) Covers(q Pattern) bool {
	a, b := p.segments, q.segments
	// As in matching a glob, only the latest ** ever has to take more.
	i, j, lastDeep, resume := 0, 0, -1, 0
	for j < len(b) {
		switch {
		case i < len(a) && a[i].kind == deep:
			lastDeep, resume, i = i, j, i+1
		case i < len(a) && a[i].covers(&b[j]):
			i, j = i+1, j+1
		case lastDeep >= 0:
			resume++
			i, j = lastDeep+1, resume
		default:
			return false
		}
	}
	return i == len(a) || i == len(a)-1 && a[i].kind == deep
}

func (s *segment) covers(other *segment) bool {
	switch {
	case other.kind == deep:
		return false
	case other.kind == literal:
		return s.mayMeet(other)
	}
	return s.kind == wild && (s.text == other.text ||
		s.oneStar && strings.HasPrefix(other.prefix, s.prefix) && strings.HasSuffix(other.suffix, s.suffix))
}

// Meet looks for a path that both patterns match. Where it finds none, there is none.
// Where two intricate globs stand for one name the example is a guess, to be checked.
func (p *Pattern) Meet(q *Pattern) (example string, found bool) {
	a, b := p.segments, q.segments
	if !endsMayMeet(a, b) {
		return "", false
	}
	m := meeting{a: a, b: b, tried: make([]bool, (len(a)+1)*(len(b)+1))}
	if !m.from(0, 0) {
		return "", false
	}
	slices.Reverse(m.names)
	if len(m.names) == 0 && (len(a) == 0 || len(b) == 0) {
		return ".", true
	}
	return cmp.Or(strings.Join(m.names, "/"), exampleName), true
}

// endsMayMeet turns most pairs away without allocating.
func endsMayMeet(a, b []segment) bool {
	for i, j := len(a)-1, len(b)-1; min(i, j) >= 0 && a[i].kind != deep && b[j].kind != deep; i, j = i-1, j-1 {
		if !a[i].mayMeet(&b[j]) {
			return false
		}
	}
	lead := 0
	for lead < min(len(a), len(b)) && a[lead].kind != deep && b[lead].kind != deep {
		lead++
	}
	// Patterns come in families that differ in their last names.
	for i := lead - 1; i >= 0; i-- {
		if !a[i].mayMeet(&b[i]) {
			return false
		}
	}
	return true
}

// meeting is the search for a path that two patterns match.
type meeting struct {
	a, b  []segment
	tried []bool
	names []string // from the last to the first
}

// from tries to give a ** no name before it gives it one, which keeps examples short.
func (m *meeting) from(i, j int) bool {
	tried := &m.tried[i*(len(m.b)+1)+j]
	if *tried {
		return false
	}
	*tried = true
	deepA, deepB := i < len(m.a) && m.a[i].kind == deep, j < len(m.b) && m.b[j].kind == deep
	switch {
	case deepA && m.from(i+1, j), deepB && m.from(i, j+1):
		return true
	case i == len(m.a) || j == len(m.b):
		return i == len(m.a) && j == len(m.b)
	case deepA && !deepB && m.from(i, j+1):
		m.names = append(m.names, m.b[j].sample())
	case deepB && !deepA && m.from(i+1, j):
		m.names = append(m.names, m.a[i].sample())
	case !deepA && !deepB && m.a[i].mayMeet(&m.b[j]) && m.from(i+1, j+1):
		m.names = append(m.names, m.a[i].sharedName(&m.b[j]))
	default:
		return false
	}
	return true
}

func (s *segment) sample() string { return cmp.Or(s.example, s.text) }

// mayMeet is exact unless both are globs. Neither may be a **.
func (s *segment) mayMeet(other *segment) bool {
	switch {
	case s.kind == literal && other.kind == literal:
		return s.text == other.text
	case s.kind == literal:
		return other.matches(s.text)
	case other.kind == literal:
		return s.matches(other.text)
	}
	return (strings.HasSuffix(s.suffix, other.suffix) || strings.HasSuffix(other.suffix, s.suffix)) &&
		(strings.HasPrefix(s.prefix, other.prefix) || strings.HasPrefix(other.prefix, s.prefix))
}

func (s *segment) sharedName(other *segment) string {
	if s.kind == literal {
		return s.text
	} else if other.kind == literal {
		return other.text
	}
	prefix, suffix := max(s.prefix, other.prefix), s.suffix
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
