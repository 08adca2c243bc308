package history

import (
	"errors"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/tree"
)

// The server may be killed right after Begun, and undo then expects to find a history.
func TestTheHistoryExistsWhenTheSessionIsMarkedAsHavingOne(t *testing.T) {
	session := Session{StateDir: t.TempDir(), ID: "session", Root: t.TempDir()}
	root, err := tree.Open(session.Root)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	openErr := errors.New("the session was never marked")
	session.Begun = func() { _, openErr = Open(session.StateDir, session.ID) }
	recorder := NewRecorder(root, session, Settings{})
	recorder.Creating("new")
	if err := errors.Join(openErr, recorder.Close()); err != nil {
		t.Fatal(err)
	}
}
