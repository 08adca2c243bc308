package guard

import (
	"cmp"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard/wasm"
	"github.com/sandboxfs/sandboxfs/policy"
)

// wasmGuard refuses what a WebAssembly module does.
type wasmGuard struct {
	pathless
	name   string
	module *wasm.Module
}

func newWasm(s *settings) guard {
	b := s.blocks[0]
	name, err := b.fields["name"].Text()
	s.fail(err)
	if s.need(name != "" && b.fields["path"].Given(), "a name and a path for each module"); s.err != nil {
		return nil
	}
	path, binary, err := b.section.ReadFile(b.fields["path"])
	if s.fail(err); err != nil {
		return nil
	}
	module, err := wasm.Load(binary, s.session.Cache)
	if err != nil {
		s.fail(b.fields["path"].Errorf("bad module: %v", err))
	}
	s.loaded = append(s.loaded, loaded{path, binary})
	return &wasmGuard{name: quote.Single(name), module: module}
}

func (g *wasmGuard) review(a *Event) (policy.Decision, error) {
	if a.Stage != Start || a.Carried {
		return allow, nil
	}
	answer, err := g.module.Judge(wasm.Request{V: 1, Op: a.Call, Group: a.Op.Group(), Tool: a.Op.Tool(), Path: quote.Text(a.Path), To: quote.Text(a.To), Dir: a.Dir})
	if err != nil {
		return policy.Decision{}, fmt.Errorf("%s: %w", g.name, err)
	} else if answer.Verdict == policy.Allow {
		return allow, nil
	}
	return policy.Decision{Verdict: answer.Verdict, Reason: "the module " + g.name + " says: " + cmp.Or(answer.Reason, answer.Verdict.String()), Alternative: answer.Alternative}, nil
}

func (g *wasmGuard) summary() string {
	return "the module " + g.name + " judges each open and each change"
}
