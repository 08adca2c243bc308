package sessions

import (
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Status is a session, how it stands, and what its log comes to.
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
}

// Counts are a session's decisions, with folded repeats.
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
	} else if r.Refused() {
		c.Refusals += n
		return
	}
	if r.Verdict != "allow" {
		c.NotEnforced += n
	}
	if r.IsChange() {
		c.Changes += n
	}
}

// All gives every session, oldest first, or with a root only that directory's.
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
	for i, s := range sessions {
		statuses[i] = standing(dir, s)
		statuses[i].Checkpoints = Timeline(s).Checkpoints
		var found bool
		if statuses[i].HistoryBytes, found = history.Usage(dir, s.ID); !found && s.History == sessionstore.HistoryBegun {
			statuses[i].History = "pruned"
		}
		if byLog[s.Log] == nil {
			byLog[s.Log] = map[string]*Status{}
		}
		byLog[s.Log][s.ID] = &statuses[i]
	}
	for _, s := range sessions {
		if sharers := byLog[s.Log]; sharers != nil {
			count(s, sharers)
			delete(byLog, s.Log)
		}
	}
	return statuses, nil
}

func standing(dir string, s sessionstore.Session) Status {
	if s.Ended == nil {
		if sessionstore.Running(dir, s.ID) {
			return Status{Session: s, State: "live", Counts: &Counts{}}
		}
		// It may have ended since it was listed.
		if now, err := sessionstore.Find(dir, s.ID); err == nil {
			s = now
		}
	}
	if s.Ended == nil {
		return Status{Session: s, State: "crashed", Counts: &Counts{}}
	}
	return Status{Session: s, State: "ended", Counts: &Counts{}}
}

// count tallies the log of s for all the sessions that share it, by id.
func count(s sessionstore.Session, sharers map[string]*Status) {
	file, err := openLog(s)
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
			status.Counts, status.LogError = nil, quote.Text(err.Error())
		}
	}
}
