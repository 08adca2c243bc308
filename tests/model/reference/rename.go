package reference

import (
	"path"
	"slices"
)

// Rename judges a rename that may replace what is at to.
func (m *Model) Rename(s State, from, to string) Bounds {
	source, replaced := s.Tree[from], s.Tree[to]
	if source.Inode == replaced.Inode {
		return Either("a rename onto the same file does nothing")
	}
	var ordinary, direct Bounds
	switch {
	case source.Kind == File && replaced.Kind == File:
		ordinary, direct = m.Change(to), m.Change(to)
	case replaced.Kind == Absent:
		ordinary, direct = m.arrive(source.Kind, from, to), m.Create(to)
	default:
		ordinary = m.Delete(to).And(m.arrive(source.Kind, from, to))
	}
	saving := s.scratch(from).Still.And(when(path.Dir(from) == path.Dir(to))).And(direct)
	return m.Move(from).And(ordinary).Or(saving).And(m.carry(s, from, to).perhapsNotAsked())
}

// Exchange judges RENAME_EXCHANGE.
func (m *Model) Exchange(s State, a, b string) Bounds {
	s.Scratch = nil
	return m.Rename(s, a, b).And(m.Rename(s, b, a))
}

// arrive judges a free name as a destination.
func (m *Model) arrive(kind Kind, from, to string) Bounds {
	made := m.Create(to)
	if kind != File {
		made = made.And(m.makeable(to, kind).Or(m.makeable(from, kind).not()))
	}
	return m.Move(to).And(made.Or(m.whitelistPasses(to)))
}

func (m *Model) makeable(name string, kind Kind) Bounds {
	if kind == Folder {
		return m.way(name, makingDir)
	}
	return m.may(name, linking)
}

func (m *Model) whitelistPasses(name string) Bounds {
	verdict, whitelist := m.byRules(name, moving)
	answer := when(verdict == Allow && whitelist.Rule != nil)
	for _, r := range m.covering(name) {
		opinion, has := r.opinion(creating)
		switch {
		case !has || opinion == Allow || moving.in(r.Allow) && len(r.Deny)+len(r.Ask) == 0:
		case r.Rule != whitelist.Rule && (r.specificity > whitelist.specificity || r.Final) && !moving.in(r.Allow):
			return Refused
		case r.specificity >= whitelist.specificity || r.Final:
			answer = answer.And(Either("a whitelist ties with a rule against creating"))
		}
	}
	if !m.inScope(name, creating) {
		rules, _ := m.byRules(name, creating)
		return answer.Or(exactly(rules)).And(Either("a scope grants move and not creating"))
	}
	return answer
}

// carry holds the checks that no right to move excuses.
func (m *Model) carry(s State, from, to string) Bounds {
	entry := s.Tree[from]
	answer := m.noGainInSight(entry.Kind, from, to).And(m.noAlias(s, from, to))
	if entry.Kind == Symlink {
		answer = answer.And(m.SymlinkMayStand(to))
	}
	if entry.Kind != Folder || m.samePatternsBeneath(from, to) {
		return answer
	}
	for _, old := range s.Tree.Children(from) {
		next := path.Join(to, path.Base(old))
		inside := m.Move(old).And(m.arrive(s.Tree[old].Kind, old, next)).And(m.staysProtected(old, next))
		if m.samePatterns(old, next) {
			inside = inside.perhaps("an entry keeps its patterns in a folder that is walked")
		}
		answer = answer.And(inside).And(m.carry(s, old, next))
	}
	return answer
}

func (m *Model) loosens(from, to string, checks ...check) bool {
	return slices.ContainsFunc(checks, func(c check) bool { return m.decide(to, c) > m.decide(from, c) })
}

func (m *Model) noGainInSight(kind Kind, from, to string) Bounds {
	answer := when(!m.loosens(from, to, reading, listing, grepping))
	if kind == Folder {
		becomesAWay := m.way(to, listing).Most > m.way(from, listing).Least
		answer = answer.And(when(!becomesAWay)).perhaps("a folder itself gains in sight")
	}
	return answer.And(when(!m.loosens(from, to, inspecting, copying)).perhaps("only inspect or copy is loosened"))
}

func (m *Model) noAlias(s State, from, to string) Bounds {
	entry := s.Tree[from]
	if entry.Kind == Folder {
		return Allowed
	}
	if entry.Links > 1 && m.loosens(to, from, changing, appending, reading, creating) {
		return Refused
	}
	answer := Allowed
	for _, h := range s.Handles {
		switch {
		case h.Inode != entry.Inode:
		case m.loosens(to, from, changing, appending, reading, creating):
			answer = answer.And(m.mayStayOpen(h, to))
		case h.OpenedUnder != m || h.Approved:
			answer = answer.And(m.mayStayOpen(h, to).perhaps("an open file has rights that neither name gives"))
		}
	}
	return answer
}

// mayStayOpen judges all that a handle could do as if name had opened it.
func (m *Model) mayStayOpen(h *Handle, name string) Bounds {
	answer := m.Read(name).Or(when(!h.Read))
	switch {
	case h.Write:
		edits := h.OpenedUnder.Overwrite(h)
		return answer.And(m.Change(name).Or(edits.not())).And(m.Append(name).Or(edits))
	case h.Truncate:
		return answer.And(m.Change(name).perhaps("a reading handle once truncated"))
	}
	return answer
}

func (m *Model) staysProtected(from, to string) Bounds {
	return when(!m.loosens(from, to, changing, appending)).Or(m.whitelistPasses(from)).Or(m.Create(from))
}

func (m *Model) samePatterns(a, b string) bool {
	return !slices.ContainsFunc(m.everyPattern(), func(p pattern) bool { return p.matches(a) != p.matches(b) })
}

func (m *Model) samePatternsBeneath(a, b string) bool {
	for i, r := range m.Rules {
		if r.Hide && m.hidesBeneath(i, a) != m.hidesBeneath(i, b) {
			return false
		}
	}
	return !slices.ContainsFunc(m.everyPattern(), func(p pattern) bool { return !slices.Equal(p.remainders(a), p.remainders(b)) })
}

// Link judges a hard link.
func (m *Model) Link(s State, old, name string) Bounds {
	kind := s.Tree[old].Kind
	if kind == Folder {
		return Either("no folder can be linked")
	}
	differs := func(checks ...check) bool { return m.loosens(old, name, checks...) || m.loosens(name, old, checks...) }
	outAndBack := m.Move(old).And(m.Create(old).Or(m.whitelistPasses(old)))
	return m.Make(name, kind).
		And(when(!differs(reading, listing, grepping, changing, appending))).
		And(when(!differs(inspecting, copying)).perhaps("only inspect or copy differs")).
		And(m.Change(old).Or(when(m.decide(name, moving) == Deny)).Or(outAndBack).
			Or(when(m.decide(name, moving) == Ask).And(Either("a person could let the new name be moved"))).perhapsNotAsked())
}
