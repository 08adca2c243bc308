package gate

import (
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// judges are one policy: whole holds all of it, and enforced the part that refuses.
type judges struct{ whole, enforced *Judge }

func (g *Gate) judge() *Judge    { return g.judges.Load().whole }
func (g *Gate) enforced() *Judge { return g.judges.Load().enforced }

// Use puts a pipeline in force. No operation by path may be under way.
func (g *Gate) Use(pipeline *guard.Pipeline) {
	g.setJudges(pipeline)
	if g.copies != nil {
		g.copies.setJudges(pipeline)
	}
	if _, hash := pipeline.Sources(); hash != "" { // an annex's has none, and follows the root's
		g.options.Approvals.Use(hash)
	}
}

func (g *Gate) setJudges(pipeline *guard.Pipeline) {
	whole := &Judge{pipeline: pipeline, tree: g.tree, private: g.options.Private}
	next := &judges{whole, whole}
	if g.options.AuditOnly {
		next.enforced = &Judge{pipeline: pipeline.Essential(), tree: g.tree, private: g.options.Private}
	}
	g.judges.Store(next)
}

// HandlesNowDenied gives the refusals that open handles would get if they were opened now.
// They keep their rights.
func (g *Gate) HandlesNowDenied() (refusals []audit.Record) {
	g.handles.mu.Lock()
	defer g.handles.mu.Unlock()
	for _, handles := range g.handles.byFile {
		for _, h := range handles {
			if r := g.judge().open(h.path, h.access); h.access != (access{}) && !r.Allowed() {
				refusals = append(refusals, r.record("open"))
			}
		}
	}
	slices.SortFunc(refusals, func(a, b audit.Record) int { return strings.Compare(string(a.Path), string(b.Path)) })
	return slices.Compact(refusals)
}
