package session

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessions"
)

// confinementFile is in the folder of a session that run started.
const confinementFile = "confinement.json"

// Why gives the latest refusals at or beneath a path, and the session's confinement if it has one.
// With no session named, they are the live one's that this process is in, if any. find gives the session otherwise.
func Why(path string, named bool, find func() (sessionstore.Session, error)) (query.Reply, error) {
	if client := query.Connect("."); client != nil && !named {
		asker := Asker{Place: query.PlaceIn(client.Root()), client: client}
		if path == "" {
			path = client.Root()
		}
		return asker.Ask(query.Request{Op: "why"}, path)
	}
	s, err := find()
	if err != nil {
		return query.Reply{}, err
	}
	if path == "" {
		path = "."
	} else if path, err = query.PlaceIn(string(s.Root)).FromRoot(path); err != nil {
		return query.Reply{}, err
	}
	const kept = 200
	reply := query.Reply{Confinement: loadConfinement(s.ID)}
	_, err = sessions.ReadLog(s, func(r *audit.Record, _ []byte) error {
		if r.Verdict != "allow" && r.Event == "" && query.Concerns(r, path) {
			reply.Refusals = append(reply.Refusals[max(len(reply.Refusals)-kept+1, 0):], *r)
		}
		return nil
	})
	return reply, err
}

func saveConfinement(folder string, c *query.Confinement) error {
	text, err := json.Marshal(c)
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, confinementFile), text, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot record the session: %w; set XDG_STATE_HOME to a folder of your own that has room", err)
	}
	return nil
}

// loadConfinement gives nil for a session that has none, as under mount.
func loadConfinement(id string) (c *query.Confinement) {
	dir, err := sessionstore.Path()
	if err != nil {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(sessionstore.Folder(dir, id), confinementFile))
	if err != nil || json.Unmarshal(text, &c) != nil {
		return nil
	}
	return c
}
