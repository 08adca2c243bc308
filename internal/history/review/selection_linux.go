package review

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessionlog"
)

// chooseSession gives the session that a request is about.
func chooseSession(r Request) (sessionstore.Session, error) {
	newest, err := r.FindSession(r.Session, r.Root)
	if err != nil || r.Session != "" {
		return newest, err
	}
	stateDir, err := sessionstore.Path()
	if err != nil {
		return newest, err
	}
	all, err := sessionstore.List(stateDir)
	if err != nil {
		return newest, err
	}
	isUndone := map[string]bool{}
	for _, s := range all {
		isUndone[s.Undoes] = true
	}
	all = slices.DeleteFunc(all, func(s sessionstore.Session) bool {
		// An accept is undone first, as the latest change. A diff is about what a sandbox did.
		isOpenAccept := r.isUndo && s.Resolves == sessionstore.Accept && !isUndone[s.ID] && r.Since == "" && !r.Last
		return s.Root != newest.Root || !s.IsSandbox() && !isOpenAccept
	})
	for _, s := range latestChangeFirst(stateDir, all) {
		if !isCandidate(stateDir, s, r) {
			continue
		}
		isAnotherLive := slices.ContainsFunc(all, func(other sessionstore.Session) bool {
			return other.ID != s.ID && other.Ended == nil && sessionstore.Running(stateDir, other.ID)
		})
		if s.ID != newest.ID || isAnotherLive {
			r.Warn(fmt.Sprintf("this is session %s, started %s; --session names another", s.ID, s.Started.Local().Format(time.DateTime)))
		}
		return s, nil
	}
	return newest, nil
}

// latestChangeFirst sorts sessions by their last change, so a long session that is still working comes before a short one that
// started later.
func latestChangeFirst(stateDir string, all []sessionstore.Session) []sessionstore.Session {
	lastChange := map[string]time.Time{}
	for _, s := range all {
		lastChange[s.ID] = s.Started
		if changed := history.LastChange(stateDir, s.ID); changed.After(s.Started) {
			lastChange[s.ID] = changed
		}
	}
	return slices.SortedFunc(slices.Values(all), func(a, b sessionstore.Session) int { return lastChange[b.ID].Compare(lastChange[a.ID]) })
}

// isCandidate reports whether a session has the named checkpoint, or else whether it may have changed anything. Every session
// numbers its checkpoints from 1, so a number selects the latest session with any checkpoint, even if that lacks the number.
func isCandidate(stateDir string, s sessionstore.Session, r Request) bool {
	if r.Since != "" {
		recorded, _ := timeline.Read(sessionstore.Folder(stateDir, s.ID)) // findTarget reads the chosen session's again, and reports an error
		if _, err := strconv.Atoi(r.Since); err != nil {
			_, found := recorded.Find(r.Since)
			return found
		}
		if len(recorded.Checkpoints) > 0 {
			return true
		}
	}
	if holds, _ := heldChangesOf(stateDir, s); len(holds) > 0 { // findTarget reports an error
		return true
	}
	switch s.History {
	case sessionstore.HistoryOff:
		return logHasChanges(s)
	case sessionstore.HistoryBegun:
		h, err := history.Open(stateDir, s.ID)
		return err != nil || h.HasChanges() || len(irreversibleInLog(s, time.Time{})) > 0
	}
	return false
}

func logHasChanges(s sessionstore.Session) bool {
	errFound := errors.New("found")
	_, err := sessionlog.Read(s, func(r *audit.Record, _ []byte) error {
		if !r.Refused() && r.IsChange() {
			return errFound
		}
		return nil
	})
	return err != nil
}

// irreversibleInLog returns the log's records of changes that history could not back up, from since on.
func irreversibleInLog(s sessionstore.Session, since time.Time) (losses []audit.Record) {
	_ = sessionlog.Search(s, `"not_reversible":true`, func(r *audit.Record) { // without a log, only the journal is used
		if r.Irreversible && !r.Time.Before(since.Truncate(time.Millisecond)) {
			r.Reason = quote.Text(strings.TrimPrefix(string(r.Reason), audit.IrreversiblePrefix))
			losses = append(losses, *r)
		}
	})
	return losses
}

// openHistory gives nil if the session has changed nothing.
func openHistory(stateDir string, s sessionstore.Session) (*history.History, error) {
	if s.History == sessionstore.HistoryOff {
		return nil, fmt.Errorf("session %s ran with --history=off, so nothing was kept; 'sandboxfs log' shows what it changed", s.ID)
	}
	h, err := history.Open(stateDir, s.ID)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.History == sessionstore.HistoryBegun:
		return nil, fmt.Errorf("the history of session %s has been pruned, or could not be written; 'sandboxfs log' shows what it changed", s.ID)
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	}
	return h, err
}

// chooseCheckpoint returns the checkpoint that the request goes back to. The zero Checkpoint is the session's start.
func (t *target) chooseCheckpoint() (timeline.Checkpoint, error) {
	if t.Since != "" {
		c, found := t.timeline.Find(t.Since)
		if !found {
			return c, fmt.Errorf("session %s has no checkpoint %s; 'sandboxfs status --session %[1]s' lists them", t.session.ID, quote.Single(t.Since))
		}
		return c, nil
	}
	if !t.Last || t.history == nil && len(t.holds) == 0 {
		return timeline.Checkpoint{}, nil
	}
	number := 0
	if t.history != nil {
		number = t.history.LastCheckpoint()
	}
	for _, earlier := range t.holds {
		number = max(number, earlier.Checkpoint)
	}
	if number == 0 {
		t.Warn("no checkpoint has changes after it, so this goes back to the session's start")
		return timeline.Checkpoint{}, nil
	}
	c, found := t.timeline.Find(fmt.Sprint(number))
	if found {
		t.Warn("since checkpoint " + c.Describe())
	}
	c.Number = number
	return c, nil
}
