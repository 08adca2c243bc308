package session

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// updateInterval is the least time between two updates to a watcher, so that a busy session does not redraw its screen for each file.
const updateInterval = 50 * time.Millisecond

// handleControl answers one request from the operator's control socket.
func (s *session) handleControl(request control.Request) (control.Reply, error) {
	approvals := s.enforceOptions.Approvals
	switch request.Op {
	case control.Pending:
		return control.Reply{Open: approvals.Open()}, nil
	case control.Approve, control.Reject:
		answer := approval.Answer{Yes: request.Op == control.Approve, Always: request.Always, By: request.Peer}
		record, err := approvals.Answer(request.ID, answer)
		return control.Reply{Records: []audit.Record{record}}, err
	case control.Watch:
		return s.streamEvents(request)
	case control.Reload:
		return s.reload()
	case control.Checkpoint:
		checkpoint, err := s.enforcer.Checkpoint(timeline.Checkpoint{Name: string(request.Name), By: timeline.ByPerson})
		return control.Reply{Checkpoint: checkpoint}, err
	case control.Locate:
		// The tree's path is under /proc/self, which would mean another directory to the client.
		return control.Reply{Backing: strings.Replace(s.Tree.Path(), "self", strconv.Itoa(os.Getpid()), 1)}, nil
	}
	return control.Reply{}, fmt.Errorf("this session cannot %q; it may be of an older version", request.Op)
}

// streamEvents sends a watcher the new records and the open requests whenever either changes. When the watch ends, it returns the last update.
func (s *session) streamEvents(watcher control.Request) (control.Reply, error) {
	feed, unsubscribe := s.log.Subscribe()
	defer unsubscribe()
	requestsChanged, stopWatching := s.enforceOptions.Approvals.Watch()
	defer stopWatching()
	takeUpdate := func() control.Reply {
		records, missed := feed.Take()
		return control.Reply{Records: records, Missed: missed, Open: s.enforceOptions.Approvals.Open()}
	}
	for {
		if err := watcher.Send(takeUpdate()); err != nil {
			return control.Reply{}, err
		}
		time.Sleep(updateInterval)
		select {
		case <-feed.Ready:
		case <-requestsChanged:
		case <-watcher.Ended:
			return takeUpdate(), nil
		}
	}
}

// awaitWatcher lets a watcher that follows this root's sessions attach, so that even the first question is put to it.
func (s *session) awaitWatcher() {
	const limit, interval = 2 * time.Second, 10 * time.Millisecond
	stateDir, _ := sessionstore.Path() // the session has started there
	deadline := time.Now().Add(limit)
	for !s.enforceOptions.Approvals.IsWatched() && sessionstore.HasWatcher(stateDir, s.Root) && time.Now().Before(deadline) {
		time.Sleep(interval)
	}
}
