package sessions

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessionlog"
)

// The states of a session.
const (
	StateLive    = "live"
	StateEnded   = "ended"
	StateCrashed = "crashed"
)

// Status describes a session: its state, and totals from its log.
type Status struct {
	sessionstore.Session
	// State is live, ended or crashed.
	State string `json:"state"`
	// Counts is nil if the log cannot be read, and LogError says why.
	*Counts
	LogError quote.Text `json:"log_error,omitempty"`
	// HistoryBytes is the space that its history takes. History is "pruned" once that is gone.
	HistoryBytes int64                 `json:"history_bytes"`
	Checkpoints  []timeline.Checkpoint `json:"checkpoints,omitempty"`
	// Held are the root's held changes, whichever session made them.
	Held []hold.Pending `json:"held,omitempty"`
}

// Counts are the totals of a session's decisions. A record that stands for several repeats counts that many times.
type Counts struct {
	Refusals int `json:"refusals"`
	Changes  int `json:"changes"`
	// NotEnforced is what an audit-only session would have refused.
	NotEnforced int `json:"not_enforced"`
}

func (c *Counts) add(r *audit.Record) {
	n := max(r.Count, 1)
	if r.Event != "" {
		return
	}
	if r.Refused() {
		c.Refusals += n
		return
	}
	if r.Verdict != audit.Allow {
		c.NotEnforced += n
	}
	if r.IsChange() {
		c.Changes += n
	}
}

// All returns every session, oldest first, or with a root only that directory's.
func All(root string) ([]sessionstore.Session, error) {
	dir, err := StateDir()
	if err != nil {
		return nil, err
	}
	sessions, err := sessionstore.List(dir)
	if err != nil || root == "" {
		return sessions, err
	}
	newest, err := sessionstore.Newest(dir, root)
	return slices.DeleteFunc(sessions, func(s sessionstore.Session) bool { return s.Root != newest.Root }), err
}

// Statuses describes sessions. It reads a log once, however many of them share it.
func Statuses(sessions ...sessionstore.Session) ([]Status, error) {
	dir, err := sessionstore.Path()
	if err != nil {
		return nil, err
	}
	statuses := make([]Status, len(sessions))
	byLog := map[quote.Text]map[string]*Status{}
	heldByRoot := map[quote.Text][]hold.Pending{}
	for i, s := range sessions {
		if _, isRead := heldByRoot[s.Root]; !isRead {
			if heldByRoot[s.Root], err = hold.ListPending(dir, string(s.Root)); err != nil {
				return nil, err
			}
		}
		statuses[i] = currentStatus(dir, s)
		statuses[i].Held = heldByRoot[s.Root]
		statuses[i].Checkpoints = Timeline(s).Checkpoints
		size, found := history.Usage(dir, s.ID)
		statuses[i].HistoryBytes = size
		if !found && s.History == sessionstore.HistoryBegun {
			statuses[i].History = "pruned"
		}
		if byLog[s.Log] == nil {
			byLog[s.Log] = map[string]*Status{}
		}
		byLog[s.Log][s.ID] = &statuses[i]
	}
	for _, s := range sessions {
		if sharers := byLog[s.Log]; sharers != nil {
			countRecords(s, sharers)
			delete(byLog, s.Log)
		}
	}
	return statuses, nil
}

// currentStatus returns a Status that says whether s is live, ended or crashed, with zero counts.
func currentStatus(dir string, s sessionstore.Session) Status {
	if s.Ended == nil {
		if sessionstore.Running(dir, s.ID) {
			return Status{Session: s, State: StateLive, Counts: &Counts{}}
		}
		// It may have ended since it was listed.
		if now, err := sessionstore.Find(dir, s.ID); err == nil {
			s = now
		}
	}
	if s.Ended == nil {
		return Status{Session: s, State: StateCrashed, Counts: &Counts{}}
	}
	return Status{Session: s, State: StateEnded, Counts: &Counts{}}
}

// countRecords reads the log of s, and updates the counts of every session that writes to it. sharers holds their statuses by id.
func countRecords(s sessionstore.Session, sharers map[string]*Status) {
	file, err := sessionlog.Open(s)
	if err == nil {
		defer file.Close() //nolint:errcheck // only read
		_, err = audit.Read(file, func(r *audit.Record, _ []byte) error {
			if status := sharers[r.Session]; status != nil {
				status.add(r)
			}
			return nil
		})
	}
	if err != nil {
		for _, status := range sharers {
			status.Counts = nil
			status.LogError = quote.Text(err.Error())
		}
	}
}
