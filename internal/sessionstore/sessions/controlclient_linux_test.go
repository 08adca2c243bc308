package sessions

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestAReplyWithoutTheAnsweredRequestIsAnError(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir, err := sessionstore.Path()
	testbed.Must(t, err)
	live, err := sessionstore.Begin(dir, sessionstore.Session{})
	testbed.Must(t, err)
	defer live.Discard()
	replyWithNothing := func(control.Request) (control.Reply, error) { return control.Reply{}, nil }
	stop, err := control.Listen(sessionstore.Folder(dir, live.ID), replyWithNothing)
	testbed.Must(t, err)
	defer stop()
	const yes, always = true, false
	if record, err := Answer(live.Session, "abcdef", yes, always); err == nil {
		t.Errorf("got %+v", record)
	}
}
