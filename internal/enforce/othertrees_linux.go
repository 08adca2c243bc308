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
	Copies  authz.Copies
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
		Copies:     mount.Copies,
	}
	if changed := e.options.Changed; changed != nil {
		options.Changed = func(name string, existed, exists bool) { changed(path.Join(mount.Path, name), existed, exists) }
	}
	secondary := e.newEnforcer(secondaryMount, mount.Tree, options)
	secondary.prefix = mount.Path
	secondary.addCopiesEnforcer()
	secondary.SetPolicy(mount.Pipeline)
	e.secondary.Store(secondary)
	return secondary
}

// addCopiesEnforcer makes the enforcer of Options.Copies, which are served through the same mount as e's tree.
// What it changes is not the host's, so it keeps no history and reports no changed paths.
func (e *Enforcer) addCopiesEnforcer() {
	if e.options.Copies == nil {
		return
	}
	options := e.options
	options.Copies = nil
	options.History = nil
	options.Changed = nil
	e.copies = e.newEnforcer(privateCopies, e.options.Copies.Tree(), options)
	e.copies.original = e
	e.copies.prefix = e.prefix
	e.copies.requests = e.requests
}

// ForCopies gives the enforcer of Options.Copies. The caller must send it every operation on a path that they serve.
func (e *Enforcer) ForCopies() *Enforcer { return e.copies }

// fromRoot makes a path in e's tree relative to the session's root, as all in the log are.
func (e *Enforcer) fromRoot(name string) string {
	if e.prefix == "" || name == "" {
		return name
	}
	return path.Join(e.prefix, name)
}
