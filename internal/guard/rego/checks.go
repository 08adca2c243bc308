package rego

import (
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxCached bounds one generation of the cache, in bytes. Two are kept.
const maxCached = 4 << 20

// Checks puts one root's checks to a program, and remembers the answers. It is safe for concurrent use.
type Checks struct {
	program *Program
	root    string
	session func() string

	mu sync.RWMutex
	// everywhere has the operations that have been probed, and the answer for all paths if there is one.
	everywhere   map[groups.Op]*answer
	fresh, older map[question]*answer
	size         int // of fresh
}

type question struct {
	path string
	op   groups.Op
}

type answer struct {
	candidates []policy.Decision
	err        error
}

// none is shared by most entries of the cache.
var none = new(answer)

// For makes an empty cache. session gives the session's id, which may not change once it has been asked for.
func (p *Program) For(root string, session func() string) *Checks {
	return &Checks{program: p, root: root, session: session, everywhere: map[groups.Op]*answer{}, fresh: map[question]*answer{}}
}

// Candidates gives those for a check. The caller must not change them.
func (c *Checks) Candidates(check policy.Check) ([]policy.Decision, error) {
	q := question{check.Path, check.Op}
	c.mu.RLock()
	a, probed := c.everywhere[q.op]
	if a == nil {
		a = c.fresh[q]
	}
	earlier := c.older
	c.mu.RUnlock()
	if a == nil {
		var watcher *pathWatcher
		if a = earlier[q]; a == nil {
			if !probed {
				watcher = new(pathWatcher)
			}
			a = c.evaluate(q, watcher)
		}
		c.remember(q, a, watcher)
	}
	return a.candidates, a.err
}

func (c *Checks) evaluate(q question, watcher *pathWatcher) *answer {
	input := inputOf(c.root, c.session(), q.path, q.op)
	candidates, err := c.program.evaluate(c.program.newQuery(input))
	if watcher != nil && err == nil {
		watcher.blind = true
		// The index reads the input unseen, so this run goes without it.
		if _, failure := c.program.evaluate(c.program.newQuery(input).WithIndexing(false).WithQueryTracer(watcher)); failure != nil {
			watcher.blind = false
		}
	}
	if candidates == nil && err == nil {
		return none
	}
	return &answer{candidates, err}
}

func (c *Checks) remember(q question, a *answer, watcher *pathWatcher) {
	if a.err == errTimedOut {
		return // the machine may only have been busy
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if watcher != nil && watcher.blind {
		c.everywhere[q.op] = a
		return
	} else if watcher != nil {
		c.everywhere[q.op] = nil
	}
	const perEntry, perCandidate = 64, 160
	c.size += perEntry + len(q.path)
	for i := range a.candidates {
		c.size += perCandidate + len(a.candidates[i].Reason)
	}
	if c.fresh[q] = a; c.size > maxCached {
		c.older, c.fresh, c.size = c.fresh, map[question]*answer{}, 0
	}
}

// pathWatcher follows one evaluation. One that never looks at the path would go the same way on any,
// so rules about writing add nothing to the listing of a large folder.
type pathWatcher struct{ blind bool }

func (*pathWatcher) Enabled() bool               { return true }
func (*pathWatcher) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (w *pathWatcher) TraceEvent(e topdown.Event) {
	var node any
	if expr, ok := e.Node.(*ast.Expr); ok && e.Op == topdown.EvalOp {
		node = expr
	} else if rule, ok := e.Node.(*ast.Rule); ok {
		node = rule.Head
	} else {
		return
	}
	ast.WalkRefs(node, func(ref ast.Ref) bool {
		w.blind = w.blind && !mayReadPath(ref)
		return false
	})
}
