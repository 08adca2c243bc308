package sessions

import (
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Checkpoint asks a live session to make a checkpoint for the user. If id is "", it asks the newest live session of root.
func Checkpoint(id, root, name string) (timeline.Checkpoint, error) {
	s, err := FindLive(id, root)
	if err != nil {
		return timeline.Checkpoint{}, err
	}
	reply, err := sendRequest(s, control.Request{Op: control.Checkpoint, Name: quote.Text(name)})
	return reply.Checkpoint, err
}

// CheckpointInside makes a checkpoint in the session whose mount this process is in.
// isInside is false if there is no such session, or if isNamed says that the user has chosen a session.
func CheckpointInside(name string, isNamed bool) (made timeline.Checkpoint, isInside bool, err error) {
	client := query.Connect(".")
	if client == nil || isNamed {
		return made, false, nil
	}
	reply, err := client.Ask(query.Request{Op: query.CheckpointOp, Name: quote.Text(name)})
	return reply.Checkpoint, true, err
}

// Timeline returns a session's checkpoints and commits. It returns an empty timeline if they cannot be read.
func Timeline(s sessionstore.Session) timeline.Timeline {
	dir, _ := sessionstore.Path() // the session was found there
	recorded, _ := timeline.Read(sessionstore.Folder(dir, s.ID))
	return recorded
}
