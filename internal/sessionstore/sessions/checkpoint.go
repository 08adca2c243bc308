package sessions

import (
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Checkpoint has a live session make one for the person. With no id, it is the newest live session of root.
func Checkpoint(id, root, name string) (timeline.Checkpoint, error) {
	s, err := FindLive(id, root)
	if err != nil {
		return timeline.Checkpoint{}, err
	}
	reply, err := order(s, control.Request{Op: control.Checkpoint, Name: quote.Text(name)})
	return reply.Checkpoint, err
}

// CheckpointInside makes one in the session whose mount this process is in.
// isInside is false if there is none, or if isNamed says that the person has chosen a session.
func CheckpointInside(name string, isNamed bool) (made timeline.Checkpoint, isInside bool, err error) {
	client := query.Connect(".")
	if client == nil || isNamed {
		return made, false, nil
	}
	reply, err := client.Ask(query.Request{Op: query.CheckpointOp, Name: quote.Text(name)})
	return reply.Checkpoint, true, err
}

// Timeline gives a session's checkpoints and commits. One that cannot be read is empty.
func Timeline(s sessionstore.Session) timeline.Timeline {
	dir, _ := sessionstore.Path() // the session was found there
	moments, _ := timeline.Read(sessionstore.Folder(dir, s.ID))
	return moments
}
