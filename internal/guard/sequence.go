package guard

import (
	"errors"
	"hash/maphash"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxRemembered bounds the paths whose past is remembered.
const maxRemembered = 4_000_000

// sequence refuses operations on a file that come in the wrong order.
type sequence struct {
	pathless
	// required has each operation with one that must have come before it, and forbidden each with one that it must not follow.
	required, forbidden []order
	skipped             paths
	pasts               *pasts
}

type order struct {
	first, then groups.Set
	source      string
}

// pasts holds what the session has done to each path, by its hash.
type pasts struct {
	seed   maphash.Seed
	byPath map[uint64]past
}

type past struct{ all, last groups.Set }

func newSequence(s *settings) guard {
	g := &sequence{skipped: s.skipped("**/.git"), pasts: recall[pasts](s.session.SessionState, s.name)}
	names := func(v strictyaml.Value) groups.Set { return s.counted(v, s.names(v)) }
	for _, v := range s.all("required_predecessors") {
		fields := s.fields(v, groups.All.Names()...)
		for _, then := range groups.All.Names() {
			if before := fields[then]; before.Given() {
				for _, first := range names(before).Names() {
					g.required = append(g.required, order{groups.Of(first), s.counted(before, groups.Of(then)), before.Source()})
				}
			}
		}
	}
	for _, item := range s.items("forbidden_transitions") {
		pair := item.List()
		if item.IsMapping() {
			fields := s.fields(item, "from", "to")
			pair = []strictyaml.Value{fields["from"], fields["to"]}
		}
		if len(pair) != 2 || !pair[0].Given() || !pair[1].Given() {
			s.fail(item.Errorf("a transition has two ends, as in {from: delete, to: write}"))
			return g
		}
		g.forbidden = append(g.forbidden, order{names(pair[0]), names(pair[1]), item.Source()})
	}
	s.need(g.required != nil || g.forbidden != nil, "required_predecessors or forbidden_transitions")
	return g
}

func makes(op groups.Op) bool {
	return op == groups.Create || op == groups.CreateAppend || op == groups.Mkdir
}

func (g *sequence) follows(a *Event) bool {
	return a.Stage == Start && !a.Dir && !a.Carried && !g.skipped.has(a.Path)
}

func (g *sequence) review(a *Event) (policy.Decision, error) {
	if !g.follows(a) {
		return allow, nil
	} else if len(g.pasts.byPath) >= maxRemembered {
		return policy.Decision{}, errors.New("the session has used more paths than can be remembered")
	}
	done := g.pasts.of(a.Path)
	for _, o := range g.required {
		// Nothing can have been done to a file that is only now being made.
		if a.Op.Names()&o.then != 0 && done.all&o.first == 0 && !makes(a.Op) && a.File != nil {
			return policy.Decision{Source: o.source, Reason: o.requirement(), Alternative: o.first.String() + " it first"}, nil
		}
	}
	for _, o := range g.forbidden {
		if a.Op.Names()&o.then != 0 && done.last&o.first != 0 {
			return policy.Decision{Source: o.source, Reason: o.prohibition()}, nil
		}
	}
	return allow, nil
}

// count lets a file's past follow it to a new name. One that the session made needs no predecessor.
func (g *sequence) count(a *Event) {
	if !g.follows(a) {
		return
	}
	done := past{g.pasts.of(a.Path).all | a.Op.Names(), a.Op.Names()}
	if makes(a.Op) {
		done.all = groups.All
	}
	if a.Exchanged { // its halves are counted one after the other, so each file keeps what is true of both
		done.all &= g.pasts.of(a.To).all | a.Op.Names()
	}
	if a.To != "" {
		g.pasts.set(a.To, done)
	}
	if a.Op == groups.Delete || a.Op == groups.Move && !a.Exchanged {
		done.all = 0 // whatever is there next is another file
	}
	g.pasts.set(a.Path, done)
}

func (p *pasts) of(path string) past {
	if p.byPath == nil {
		return past{}
	}
	return p.byPath[maphash.String(p.seed, path)]
}

func (p *pasts) set(path string, done past) {
	if p.byPath == nil {
		p.seed, p.byPath = maphash.MakeSeed(), map[uint64]past{}
	}
	p.byPath[maphash.String(p.seed, path)] = done
}

func (o order) requirement() string {
	return o.then.String() + " of a file needs an earlier " + o.first.String() + " of it in this session"
}

func (o order) prohibition() string {
	return o.then.String() + " of a file may not come straight after " + o.first.String() + " of it"
}

func (g *sequence) summary() string {
	var parts []string
	for _, o := range g.required {
		parts = append(parts, o.requirement())
	}
	for _, o := range g.forbidden {
		parts = append(parts, o.prohibition())
	}
	return strings.Join(parts, "; ")
}
