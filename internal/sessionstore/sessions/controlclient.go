package sessions

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// Reload has a live session read its policy again.
func Reload(s sessionstore.Session) (control.Reply, error) {
	return sendRequest(s, control.Request{Op: control.Reload})
}

func sendRequest(s sessionstore.Session, request control.Request) (control.Reply, error) {
	folder, err := liveFolder(s)
	if err != nil {
		return control.Reply{}, err
	}
	return control.Send(folder, request)
}

func liveFolder(s sessionstore.Session) (string, error) {
	dir, err := sessionstore.Path()
	if err != nil {
		return "", err
	}
	if !sessionstore.Running(dir, s.ID) {
		return "", fmt.Errorf("session %s has ended; name a live one with --session, as 'sandboxfs status' lists them", s.ID)
	}
	return sessionstore.Folder(dir, s.ID), nil
}

// Live returns the sessions that are running.
func Live() ([]sessionstore.Session, error) {
	sessions, err := All("")
	return slices.DeleteFunc(sessions, func(s sessionstore.Session) bool {
		_, err := liveFolder(s)
		return err != nil || !s.IsSandbox()
	}), err
}

// Pending returns a live session's open requests.
func Pending(s sessionstore.Session) ([]approval.Request, error) {
	reply, err := sendRequest(s, control.Request{Op: control.Pending})
	for i := range reply.Open {
		reply.Open[i].Record.Session = s.ID
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("session %s does not answer; if it is suspended, resume it with fg", s.ID)
	}
	return reply.Open, err
}

// Answer approves or rejects a live session's request, and returns the request's record.
func Answer(s sessionstore.Session, id string, yes, always bool) (audit.Record, error) {
	request := control.Request{Op: control.Reject, ID: id, Always: always}
	if yes {
		request.Op = control.Approve
	}
	reply, err := sendRequest(s, request)
	if err != nil {
		return audit.Record{}, err
	}
	if len(reply.Records) == 0 {
		return audit.Record{}, fmt.Errorf("session %s did not confirm the answer; 'sandboxfs approve' lists the open requests", s.ID)
	}
	return reply.Records[0], nil
}

// Asked returns the session that has an open request with this id.
func Asked(sessions []sessionstore.Session, id string) (sessionstore.Session, error) {
	var sendErrs error
	for _, s := range sessions {
		open, err := Pending(s)
		sendErrs = errors.Join(sendErrs, err)
		hasRequest := slices.ContainsFunc(open, func(r approval.Request) bool { return strings.EqualFold(r.Record.Request, id) })
		if hasRequest {
			return s, nil
		}
	}
	if sendErrs != nil {
		return sessionstore.Session{}, sendErrs
	}
	return sessionstore.Session{}, fmt.Errorf("no open request %.40s: %w", quote.Single(id), approval.ErrUnknown)
}
