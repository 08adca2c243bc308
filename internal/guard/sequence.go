package guard

import (
	"errors"
	"hash/maphash"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "sequence",
		order: 170,
		keys:  []string{"required_predecessors", "forbidden_transitions", "skip_paths", "additional_skip_paths"},
		build: newSequence,
	})
}

// maxRemembered bounds the number of paths whose history is kept.
const maxRemembered = 4_000_000

// sequence refuses operations on a file that come in the wrong order.
type sequence struct {
	baseReviewer
	required  []order // first must have happened at some time before then
	forbidden []order // then must not come directly after first
	skipped   paths
	histories *histories
}

func (g *sequence) info() info {
	return info{reviewer: g, counter: g, summary: g.summary}
}

type order struct {
	first, then groups.Set
	source      string
}

// histories holds what the session has done to each path, keyed by the path's hash. SessionState.mu guards it.
type histories struct {
	seed   maphash.Seed
	byPath map[uint64]history
}

// history is all the operations done to one path, and the last of them.
type history struct{ all, last groups.Set }

func newSequence(s *settings) guard {
	g := &sequence{skipped: s.skipped("**/.git"), histories: stateOf[histories](s.session.SessionState, s.stateKey(""))}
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

func creates(op groups.Op) bool {
	return op == groups.Create || op == groups.CreateAppend || op == groups.Mkdir
}

func (g *sequence) tracks(a *Event) bool {
	return a.Stage == Start && !a.Dir && !a.Carried && !g.skipped.has(a.Path)
}

func (g *sequence) review(a *Event) (policy.Decision, error) {
	if !g.tracks(a) {
		return allow, nil
	}
	if len(g.histories.byPath) >= maxRemembered {
		return policy.Decision{}, errors.New("the session has used more paths than can be remembered")
	}
	done := g.histories.of(a.Path)
	for _, o := range g.required {
		unmet := a.Op.Names()&o.then != 0 && done.all&o.first == 0
		// Nothing can have been done to a file that is only now being created.
		exists := !creates(a.Op) && a.File != nil
		if unmet && exists {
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

// count records an event. A file's history follows it to a new name, and a file that the session created needs no predecessor.
func (g *sequence) count(a *Event) {
	if !g.tracks(a) {
		return
	}
	done := history{g.histories.of(a.Path).all | a.Op.Names(), a.Op.Names()}
	if creates(a.Op) {
		done.all = groups.All
	}
	if a.Exchanged {
		// The halves of a swap are counted one after the other, so each file keeps only what is true of both.
		done.all &= g.histories.of(a.To).all | a.Op.Names()
	}
	if a.To != "" {
		g.histories.set(a.To, done)
	}
	if a.Op == groups.Delete || a.Op == groups.Move && !a.Exchanged {
		done.all = 0 // whatever is there next is another file
	}
	g.histories.set(a.Path, done)
}

func (p *histories) of(path string) history {
	if p.byPath == nil {
		return history{}
	}
	return p.byPath[maphash.String(p.seed, path)]
}

func (p *histories) set(path string, done history) {
	if p.byPath == nil {
		p.seed = maphash.MakeSeed()
		p.byPath = map[uint64]history{}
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
