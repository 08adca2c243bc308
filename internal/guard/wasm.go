package guard

import (
	"cmp"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard/wasm"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:   "wasm",
		order:  190,
		keys:   []string{"name", "path"},
		build:  newWasm,
		isList: true,
	})
}

// wasmGuard lets a WebAssembly module judge events.
type wasmGuard struct {
	baseReviewer
	name string
	// start is the folder that the paths in a request start from.
	start  string
	module *wasm.Module
}

func (g *wasmGuard) info() info {
	return info{reviewer: g, summary: g.summary}
}

func newWasm(s *settings) guard {
	b := s.blocks[0]
	name, err := b.fields["name"].Text()
	s.fail(err)
	s.need(name != "" && b.fields["path"].Given(), "a name and a path for each module")
	s.fail(b.section.Loosens(b.Value, "runs WebAssembly in the server"))
	if s.err != nil {
		return nil
	}
	path, binary, err := b.section.ReadFile(b.fields["path"])
	if err != nil {
		s.fail(err)
		return nil
	}
	module, err := wasm.Load(binary, s.session.Cache)
	if err != nil {
		s.fail(b.fields["path"].Errorf("bad module: %v", err))
	}
	s.loaded = append(s.loaded, loaded{path, binary})
	return &wasmGuard{name: quote.Single(name), start: s.policy.Start, module: module}
}

func (g *wasmGuard) review(a *Event) (policy.Decision, error) {
	if a.Stage != Start || a.Carried {
		return allow, nil
	}
	to := a.To
	if to != "" {
		to = fromStart(g.start, to)
	}
	answer, err := g.module.Judge(wasm.Request{
		V:     1,
		Op:    a.Call,
		Group: a.Op.Group(),
		Tool:  a.Op.Tool(),
		Path:  quote.Text(fromStart(g.start, a.Path)),
		To:    quote.Text(to),
		Dir:   a.Dir,
	})
	if err != nil {
		return policy.Decision{}, fmt.Errorf("%s: %w", g.name, err)
	}
	if answer.Verdict == policy.Allow {
		return allow, nil
	}
	return policy.Decision{
		Verdict:     answer.Verdict,
		Reason:      "the module " + g.name + " says: " + cmp.Or(answer.Reason, answer.Verdict.String()),
		Alternative: answer.Alternative,
	}, nil
}

func (g *wasmGuard) summary() string {
	return "the module " + g.name + " judges each open and each change"
}
