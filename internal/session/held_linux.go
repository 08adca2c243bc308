package session

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/fsops/overlay"
	"github.com/sandboxfs/sandboxfs/internal/fsops/placeholder"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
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
		Store:     store,
		Session:   s.live.ID,
		UndoLog:   s.undoLog,
		IsRunning: func(id string) bool { return sessionstore.Running(stateDir, id) },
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
	var pending []hold.Pending
	if err == nil {
		pending, err = hold.ListPending(stateDir, s.Root)
	}
	s.warnIfIncomplete(err)
	return pending
}
