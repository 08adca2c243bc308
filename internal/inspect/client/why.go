package client

import (
	"cmp"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessionlog"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

// maxRefusals is how many of a log's latest refusals Why returns.
const maxRefusals = 200

// Why returns the latest refusals at or beneath path, and the session's confinement if it has one. An empty path is the root.
// The live session that this process is in answers, unless there is none or the user has named a session.
// In those cases Why reads the log of the session that find returns.
func Why(path string, isSessionNamed bool, find func() (sessionstore.Session, error)) (query.Reply, error) {
	if live := query.Connect("."); live != nil && !isSessionNamed {
		return forSession(live).Ask(query.Request{Op: query.WhyOp}, cmp.Or(path, live.Root()))
	}
	s, err := find()
	if err != nil {
		return query.Reply{}, err
	}
	name := "."
	if path != "" {
		name, err = hostpath.PlaceIn(string(s.Root)).FromRoot(path)
		if err != nil {
			return query.Reply{}, err
		}
	}
	reply := query.Reply{Confinement: sessions.LoadConfinement(s.ID)}
	_, err = sessionlog.Read(s, func(r *audit.Record, _ []byte) error {
		if r.Verdict == audit.Allow || r.Event != "" || !query.Concerns(r, name) {
			return nil
		}
		if len(reply.Refusals) == maxRefusals {
			reply.Refusals = reply.Refusals[1:]
		}
		reply.Refusals = append(reply.Refusals, *r)
		return nil
	})
	return reply, err
}
