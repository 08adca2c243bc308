package session

import (
	"time"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
)

// newsPause gathers a watcher's news, so that a busy session does not redraw its screen for each file.
const newsPause = 50 * time.Millisecond

// attend serves the operator's socket.
func (s *session) attend(request control.Request) (control.Reply, error) {
	switch queue := s.enforcing.Approvals; request.Op {
	case control.Pending:
		return control.Reply{Open: queue.Open()}, nil
	case control.Approve, control.Reject:
		record, err := queue.Answer(request.ID, approval.Answer{Yes: request.Op == control.Approve, Always: request.Always, By: request.Peer})
		return control.Reply{Records: []audit.Record{record}}, err
	case control.Watch:
		return s.keepPosted(request)
	}
	return s.obey(request)
}

func (s *session) keepPosted(watcher control.Request) (news control.Reply, err error) {
	feed, stop := s.log.Subscribe()
	defer stop()
	changed, detach := s.enforcing.Approvals.Watch()
	defer detach()
	for ended := false; ; {
		news.Records, news.Missed = feed.Take()
		if news.Open = s.enforcing.Approvals.Open(); ended {
			return news, nil
		} else if err := watcher.Send(news); err != nil {
			return control.Reply{}, err
		}
		time.Sleep(newsPause)
		select {
		case <-feed.Ready:
		case <-changed:
		case <-watcher.Ended:
			ended = true
		}
	}
}
