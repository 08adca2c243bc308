package session

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/internal/control"
	"github.com/sandboxfs/sandboxfs/internal/state"
)

// Reload has a live session read its policy again.
func Reload(s state.Session) (control.Reply, error) {
	dir, err := state.Path()
	if err != nil {
		return control.Reply{}, err
	} else if !state.Running(dir, s.ID) {
		return control.Reply{}, fmt.Errorf("session %s has ended; name a live one with --session, as 'sandboxfs status' lists them", s.ID)
	}
	return control.Send(state.Folder(dir, s.ID), control.Request{Op: control.Reload})
}
