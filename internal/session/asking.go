package session

import (
	"cmp"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
)

// Asker puts questions to the live session that this process is in, or else to a policy directly.
type Asker struct {
	query.Place
	client  *query.Client
	sandbox *Sandbox
}

// NewAsker asks the live session, unless there is none or the terms say anything else.
func NewAsker(terms PolicySpec, warn func(string)) (*Asker, error) {
	if terms.Policy == "" && terms.Scope == nil {
		// With a root named, only that directory's own session will do.
		if client := query.Connect(terms.Root); client != nil && (terms.Root == "." || contains(client.Root(), absolute(terms.Root))) {
			return &Asker{Place: query.PlaceIn(client.Root()), client: client}, nil
		}
	}
	sandbox, err := Open(terms, warn)
	if err != nil {
		return nil, err
	}
	return &Asker{Place: query.PlaceIn(sandbox.Root), sandbox: sandbox}, nil
}

// Close releases the root.
func (a *Asker) Close() {
	if a.sandbox != nil {
		a.sandbox.Close()
	}
}

// Ask puts a question about paths as a person gives them.
func (a *Asker) Ask(r query.Request, paths ...string) (query.Reply, error) {
	for _, path := range paths {
		name, err := a.FromRoot(path)
		if err != nil {
			return query.Reply{}, err
		}
		r.Paths = append(r.Paths, quote.Text(name))
	}
	if a.client != nil {
		return a.client.Ask(r)
	}
	return query.Answer(a.sandbox.view(), nil, r)
}

// TryCall judges a harness's tool call by the terms alone, and records nothing.
func TryCall(terms PolicySpec, warn func(string), r query.Request) (query.Reply, error) {
	s, err := Open(terms, warn)
	if err != nil {
		return query.Reply{}, err
	}
	defer s.Close()
	r.Root, r.Dir = quote.Text(s.Root), cmp.Or(r.Dir, quote.Text(query.PlaceIn(s.Root).Dir))
	return query.AnswerCall(r, func(call *inspect.Call) (audit.Record, error) { return s.view().DecideCall(call), nil })
}

func (s *Sandbox) view() *inspect.View {
	return &inspect.View{Authorizer: &authz.Authorizer{Pipeline: s.pipeline, Tree: s.tree}, Root: s.Root}
}

// Inspect reports on a path, relative to the root.
func (s *Sandbox) Inspect(path string) (inspect.Report, error) { return s.view().Inspect(path) }

func absolute(dir string) string {
	dir, _ = filepath.Abs(dir)
	dir, _ = filepath.EvalSymlinks(dir)
	return dir
}
