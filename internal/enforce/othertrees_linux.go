package enforce

import (
	"path"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// SecondaryMount is a directory outside the root that the host's programs write to as well, such as a linked worktree's git directory.
type SecondaryMount struct {
	Tree *tree.Tree
	// Path is where it lies, relative to the root.
	Path     string
	Pipeline *guard.Pipeline
	// Owner owns its new files.
	Owner vfs.Owner
	// History may be nil.
	History *history.Recorder
}

// NewSecondary gives the enforcer of a secondary mount. It shares e's log and recent denials,
// and enforces its pipeline even in an audit-only session. Close it before e.
func (e *Enforcer) NewSecondary(mount SecondaryMount) *Enforcer {
	options := Options{
		Notify:     e.options.Notify,
		ForceOwner: &mount.Owner,
		ShownAs:    e.options.ShownAs,
		Approvals:  e.options.Approvals,
		Clock:      e.options.Clock,
		History:    mount.History,
	}
	if changed := e.options.Changed; changed != nil {
		options.Changed = func(name string, existed, exists bool) { changed(path.Join(mount.Path, name), existed, exists) }
	}
	secondary := e.newEnforcer(secondaryMount, mount.Tree, options)
	secondary.prefix = mount.Path
	secondary.SetPolicy(mount.Pipeline)
	e.secondary.Store(secondary)
	return secondary
}

// newCopiesEnforcer makes the enforcer of the private tree, which is served through the root's mount.
// What it changes is not the host's, so it keeps no history and reports no changed paths.
func (s *session) newCopiesEnforcer() *Enforcer {
	options := s.root.options
	options.Private = nil
	options.History = nil
	options.Changed = nil
	options.ForceOwner = &s.server
	copies := s.newEnforcer(privateCopies, s.root.options.Private.Tree, options)
	copies.requests = s.root.requests
	return copies
}

// Copies gives the private files of e's tree and their enforcer, or nil and nil.
// The caller must send every operation on a path that they hold to that enforcer.
func (e *Enforcer) Copies() (*authz.Private, *Enforcer) {
	if e.role != rootTree {
		return nil, nil
	}
	return e.options.Private, e.copies
}

// fromRoot makes a path in e's tree relative to the session's root, as all in the log are.
func (e *Enforcer) fromRoot(name string) string {
	if e.prefix == "" || name == "" {
		return name
	}
	return path.Join(e.prefix, name)
}
