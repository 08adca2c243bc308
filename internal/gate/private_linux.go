package gate

import (
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// newCopiesGate makes the gate of the private tree. It shares g's policy, log and latest refusals.
// What it changes is not the host's, so it keeps no history and reports no changed paths.
func (g *Gate) newCopiesGate(pipeline *guard.Pipeline) *Gate {
	options := g.options
	options.Private = nil
	options.History = nil
	options.Changed = nil
	options.Keeper = &g.self
	copies := New(pipeline, g.options.Private.Tree, g.log, options)
	copies.annexed = &annexed{root: g, place: "."}
	return copies
}

// Copies gives the private files and the gate in front of their tree, or nil and nil.
// The caller must send every operation on a path that they hold to that gate.
func (g *Gate) Copies() (*Private, *Gate) { return g.options.Private, g.copies }

func (g *Gate) servesCopies() bool { return g.root().copies == g }

// WithPrivateEntries gives a folder's listing with the private copies in place of the host's files.
func (g *Gate) WithPrivateEntries(dir string, entries []vfs.Entry) []vfs.Entry {
	private := g.options.Private
	if !private.HasFilesIn(dir) {
		return entries
	}
	return slices.DeleteFunc(private.replaceEntries(dir, entries), func(e vfs.Entry) bool {
		return !g.enforced().listed(vfs.Join(dir, e.Name), e.Kind == syscall.S_IFDIR)
	})
}
