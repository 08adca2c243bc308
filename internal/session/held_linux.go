package session

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/fsops/overlay"
	"github.com/sandboxfs/sandboxfs/internal/fsops/placeholder"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/hold/pending"
	"github.com/sandboxfs/sandboxfs/internal/session/trust"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// heldChanges are the held changes to one of a session's trees.
type heldChanges struct {
	store   *hold.Store
	options overlay.Options
	// overlay is nil until serve.
	overlay *overlay.FS
}

// openHeld opens the store for the tree at dir.
func (s *session) openHeld(dir string) (*heldChanges, error) {
	stateDir, err := sessionstore.Path()
	if err != nil {
		return nil, err
	}
	var store *hold.Store
	err = sessionstore.WithRoom(stateDir, func() (err error) {
		store, err = hold.Open(stateDir, s.Root, dir)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot keep held changes: %w", err)
	}
	if s.undoLog == nil && s.options.History {
		s.undoLog = hold.NewUndoLog(s.dir)
	}
	return &heldChanges{store: store, options: overlay.Options{
		Store:          store,
		Session:        s.live.ID,
		UndoLog:        s.undoLog,
		IsRunning:      func(id string) bool { return sessionstore.Running(stateDir, id) },
		Secrets:        s.vault,
		MasksGitConfig: func() bool { return s.enforcer.Binding().Pipeline.HasCredentialList() },
		NoteConfig:     trust.MarkNewRemotes,
		Finder: autorun.Options{
			Dir:        dir,
			Mountpoint: string(s.live.Mountpoint),
			GitDir:     s.gitDir,
			Writable:   append([]string{hostpath.Canonical(stateDir)}, s.writable...),
		},
	}}, nil
}

// serve gives the backend for an enforcer that has the store as its Copies.
func (h *heldChanges) serve(enforcer *enforce.Enforcer) *placeholder.Backend {
	h.overlay = overlay.New(fsops.New(enforcer), h.options)
	return placeholder.New(h.overlay)
}

// close settles the session's changes, so call it before closing the enforcer. h may be nil.
func (h *heldChanges) close() error {
	if h == nil {
		return nil
	}
	defer h.store.Close()
	if h.overlay == nil {
		return nil
	}
	return h.overlay.Close()
}

// pendingHolds gives the root's held changes, of this session and of others.
func (s *session) pendingHolds() []hold.Pending {
	stateDir, err := sessionstore.Path()
	var all []hold.Pending
	if err == nil {
		all, err = hold.ListPending(stateDir, s.Root)
	}
	s.warnIfIncomplete(err)
	return all
}

// warnOfOutdatedHolds names the held changes that hide a newer file of the host's from the sandbox.
func (s *session) warnOfOutdatedHolds() {
	const shown = 3
	stateDir, _ := sessionstore.Path()                                              // the session has started there
	changes, _ := pending.List(pending.Selection{StateDir: stateDir, Root: s.Root}) // opening the store reports a failure
	var paths []string
	for _, c := range changes {
		if c.ChangedSince {
			paths = append(paths, string(c.Path))
		}
	}
	if paths != nil {
		s.options.Warn("you have changed " + quote.List(paths, shown) + ", but the sandbox sees its own held version; see sandboxfs diff")
	}
}
