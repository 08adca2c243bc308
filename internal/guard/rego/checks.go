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

// Checks evaluates a program on the checks of one root, and caches the answers. It is safe for concurrent use.
type Checks struct {
	program *Program
	folders Folders
	session func() string

	mu sync.RWMutex // guards the fields below
	// everywhere has a key for each operation that has been traced. The value is the answer for
	// all paths, or nil if the answer may depend on the path.
	everywhere map[groups.Op]*answer
	// fresh takes new answers. When it is full it becomes older, a map that is never written again.
	fresh, older map[question]*answer
	size         int // of fresh, in bytes
}

type question struct {
	path string
	op   groups.Op
}

type answer struct {
	candidates []policy.Decision
	err        error
}

// none is the answer with no candidates, which most entries of the cache share.
var none = new(answer)

// For makes an empty cache. session gives the session's id, which may not change once it has been asked for.
func (p *Program) For(folders Folders, session func() string) *Checks {
	return &Checks{program: p, folders: folders, session: session, everywhere: map[groups.Op]*answer{}, fresh: map[question]*answer{}}
}

// Candidates returns the candidates for a check. The caller must not change them.
func (c *Checks) Candidates(check policy.Check) ([]policy.Decision, error) {
	q := question{check.Path, check.Op}
	c.mu.RLock()
	a, traced := c.everywhere[q.op]
	if a == nil {
		a = c.fresh[q]
	}
	older := c.older
	c.mu.RUnlock()
	if a != nil {
		return a.candidates, a.err
	}

	var watcher *pathWatcher
	a = older[q]
	if a == nil {
		if !traced {
			watcher = new(pathWatcher)
		}
		a = c.evaluate(q, watcher)
	}
	c.remember(q, a, watcher)
	return a.candidates, a.err
}

// evaluate runs the program. Given a watcher, it runs it a second time to learn whether the answer depends on the path.
func (c *Checks) evaluate(q question, watcher *pathWatcher) *answer {
	input := inputOf(c.folders, c.session(), q.path, q.op)
	candidates, err := c.program.evaluate(c.program.newQuery(input))
	if watcher != nil && err == nil {
		watcher.ignoresPath = true
		// OPA's rule index reads the input without telling the tracer, so this run turns it off.
		traced := c.program.newQuery(input).WithIndexing(false).WithQueryTracer(watcher)
		if _, failure := c.program.evaluate(traced); failure != nil {
			watcher.ignoresPath = false
		}
	}
	if candidates == nil && err == nil {
		return none
	}
	return &answer{candidates, err}
}

func (c *Checks) remember(q question, a *answer, watcher *pathWatcher) {
	if a.err == errTimedOut || a.err == errOutOfMemory {
		return // the machine, or the rest of the process, may only have been busy
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if watcher != nil && watcher.ignoresPath {
		c.everywhere[q.op] = a
		return
	}
	if watcher != nil {
		c.everywhere[q.op] = nil
	}
	const perEntry, perCandidate = 64, 160
	c.size += perEntry + len(q.path)
	for i := range a.candidates {
		c.size += perCandidate + len(a.candidates[i].Reason)
	}
	c.fresh[q] = a
	if c.size > maxCached {
		c.older = c.fresh
		c.fresh = map[question]*answer{}
		c.size = 0
	}
}

// pathWatcher traces one evaluation. An evaluation that never reads the path gives the same answer
// for every path, so rules about writing do not slow the listing of a large directory.
type pathWatcher struct{ ignoresPath bool }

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
		if mayReadPath(ref) {
			w.ignoresPath = false
		}
		return false
	})
}
