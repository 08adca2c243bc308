package sessionstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

const (
	version     = 1
	sessionFile = "session.json"
	logFile     = "log.jsonl"
	lockFile    = "lock"
)

var errDamaged = errors.New("damaged")

// Session describes one mount, from start to unmount.
type Session struct {
	V          int        `json:"v"`
	ID         string     `json:"id"`
	Root       quote.Text `json:"root"`
	Mountpoint quote.Text `json:"mountpoint,omitempty"`
	Log        quote.Text `json:"log"`
	PID        int        `json:"pid"`
	Started    time.Time  `json:"started"`
	Ended      *time.Time `json:"ended,omitempty"`       // also nil if the server was killed: ask Running
	Policy     string     `json:"policy,omitempty"`      // its hash
	PolicyName quote.Text `json:"policy_name,omitempty"` // its file or preset
	AuditOnly  bool       `json:"audit_only,omitempty"`
	// History is HistoryOff, HistoryBegun, or "" until something is changed.
	History string `json:"history,omitempty"`
	// Undoes is the id of the session that this one undid. It is empty for a session that mounted something.
	Undoes string `json:"undoes,omitempty"`
	// Resolves is Accept or Discard for a session in which a person resolved held changes.
	Resolves string `json:"resolves,omitempty"`
}

// The values of Session.Resolves.
const (
	Accept  = "accept"
	Discard = "discard"
)

// IsSandbox reports whether the session mounted something, and is not a person's undo, accept or discard.
func (s *Session) IsSandbox() bool { return s.Undoes == "" && s.Resolves == "" }

// The values of Session.History.
const (
	HistoryOff   = "off"
	HistoryBegun = "begun"
)

// HasOwnLog reports whether the session's log is the one in its folder in the state directory dir.
func (s *Session) HasOwnLog(dir string) bool { return string(s.Log) == OwnLog(dir, s.ID) }

// save renames the file into place, so that a reader never sees half of it.
func (s *Session) save(folder string) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	path := filepath.Join(folder, sessionFile)
	draft := path + ".new"
	stateDir := filepath.Dir(filepath.Dir(folder))
	if err := WithRoom(stateDir, func() error { return os.WriteFile(draft, append(data, '\n'), 0o600) }); err != nil {
		_ = os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}

func load(dir, id string) (Session, error) {
	path := filepath.Join(sessionDir(dir, id), sessionFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return Session{}, err
	}
	var s Session
	if json.Unmarshal(data, &s) != nil || s.ID != id {
		return Session{}, fmt.Errorf("%s is %w; remove its folder, after saving any log there", quote.Name(path), errDamaged)
	}
	return s, nil
}
