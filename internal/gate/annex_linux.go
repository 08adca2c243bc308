package gate

import (
	"path"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Annex is the gate of a folder outside the root that the host's programs write to as well.
// It shares the root's log and latest refusals, and enforces its rules even in an audit-only session.
type Annex struct{ *Gate }

// annexed is what an annex's gate knows of the root's.
type annexed struct {
	root *Gate
	// place is the folder's path, relative to the root.
	place string
}

// Annex puts pipeline in front of t, which lies at place and whose new files are keeper's. recorder may be nil.
func (g *Gate) Annex(pipeline *guard.Pipeline, t *tree.Tree, place string, keeper vfs.Owner, recorder *history.Recorder) Annex {
	options := Options{Notify: g.options.Notify, Keeper: &keeper, ShownAs: g.options.ShownAs, Approvals: g.options.Approvals}
	options.History = recorder
	if changed := g.options.Changed; changed != nil {
		options.Changed = func(name string, existed, exists bool) { changed(path.Join(place, name), existed, exists) }
	}
	annex := New(pipeline, t, g.log, options)
	annex.annexed = &annexed{g, place}
	g.annex.Store(annex)
	return Annex{annex}
}

// isAnnex reports whether g serves a folder outside the root that is the host's.
func (g *Gate) isAnnex() bool { return g.annexed != nil && !g.servesCopies() }

// fromRoot makes a record's paths relative to the root, as all in the log are.
func (g *Gate) fromRoot(record audit.Record) audit.Record {
	for _, name := range []*quote.Text{&record.Path, &record.To} {
		if *name != "" {
			*name = quote.Text(g.place(string(*name)))
		}
	}
	return record
}

func (g *Gate) place(name string) string {
	if g.annexed == nil {
		return name
	}
	return path.Join(g.annexed.place, name)
}

func (g *Gate) remember(record audit.Record) {
	g.root().recent.add(record)
}

// root is the gate of the root's own tree.
func (g *Gate) root() *Gate {
	if g.annexed != nil {
		return g.annexed.root
	}
	return g
}
