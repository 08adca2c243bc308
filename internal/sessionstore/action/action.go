// Package action has what undo, accept and discard share. Each is a session of its own, which changes a root from outside any sandbox.
package action

import (
	"errors"
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// Action is such a session, with its log.
type Action struct {
	*sessionstore.Live
	Records *audit.Log
	// Dir is the session's directory.
	Dir string
}

// Begin registers the session, and opens its log.
func Begin(stateDir string, s sessionstore.Session) (*Action, error) {
	key, err := sessionstore.SigningKey(stateDir)
	if err != nil {
		return nil, err
	}
	live, err := sessionstore.Begin(stateDir, s)
	if err != nil {
		return nil, err
	}
	withRoom := func(write func() error) error { return sessionstore.WithRoom(stateDir, write) }
	log, err := audit.Open(string(live.Log), live.ID, "", audit.Options{WithRoom: withRoom})
	if err != nil {
		live.Discard()
		return nil, err
	}
	log.SignWith(key)
	return &Action{Live: live, Records: log, Dir: sessionstore.Folder(stateDir, live.ID)}, nil
}

// Finish ends a session that has changed something.
func (a *Action) Finish() error { return errors.Join(a.Records.Close(), a.End()) }

// Abandon removes a session that has changed nothing.
func (a *Action) Abandon() {
	_ = a.Records.Abandon() // it is about to be removed
	a.Discard()
}

// OpenTree opens a directory that a session has served, even while a live session's mount covers it.
func OpenTree(stateDir, dir string) (*tree.Tree, error) {
	sessions, err := sessionstore.List(stateDir)
	if err != nil {
		return nil, err
	}
	for _, s := range sessions {
		isCovered := s.Mountpoint != "" && string(s.Root) == dir && hostpath.Within(dir, string(s.Mountpoint))
		if isCovered && s.Ended == nil && sessionstore.Running(stateDir, s.ID) {
			reply, err := control.Send(sessionstore.Folder(stateDir, s.ID), control.Request{Op: control.Locate})
			if err != nil {
				return nil, err
			}
			return tree.Open(reply.Backing)
		}
	}
	// The path had no symlinks when the session ran. One that is there now may have been made by an agent with a wider root.
	resolved, err := tree.Resolve("root", dir)
	if err != nil {
		return nil, err
	}
	if resolved != dir {
		return nil, fmt.Errorf("the session's root %s now leads through a symlink, to %s; put the folder back first", quote.Single(dir), quote.Single(resolved))
	}
	return tree.Open(dir)
}
