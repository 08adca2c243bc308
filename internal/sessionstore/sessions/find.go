// Package sessions finds live and past sessions from outside, reads their logs, and sends requests to the live ones.
package sessions

import (
	"errors"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

var errInside = errors.New("sessions and their logs are hidden inside a sandbox; 'sandboxfs why' shows this one's latest refusals")

// Find returns the session with this id, or with no id the newest one of root.
func Find(id, root string) (sessionstore.Session, error) {
	dir, err := StateDir()
	if err != nil {
		return sessionstore.Session{}, err
	}
	if id != "" {
		return sessionstore.Find(dir, id)
	}
	return sessionstore.Newest(dir, root)
}

// FindLive is Find for a command that needs a live session. If id is "", it prefers a live session to a newer one that has ended.
func FindLive(id, root string) (sessionstore.Session, error) {
	newest, err := Find(id, root)
	if err != nil || id != "" {
		return newest, err
	}
	live, err := Live()
	for _, s := range slices.Backward(live) {
		if s.Root == newest.Root && s.IsSandbox() {
			return s, nil
		}
	}
	return newest, err
}

// StateDir returns the state directory, or an error if this process is in a sandbox. Being in a mount does not prove that:
// the user who mounted it may be there too. That user can list sessions, and a sandboxed process cannot.
func StateDir() (string, error) {
	dir, err := sessionstore.Path()
	if query.Connect(".") == nil {
		return dir, err
	}
	if err == nil {
		if sessions, _ := sessionstore.List(dir); len(sessions) > 0 {
			return dir, nil
		}
	}
	return "", errInside
}
