package enforce

import (
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func TestAReopenRestartsTheTimerOfAProvisionalFile(t *testing.T) {
	root, err := tree.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	manual := clock.NewManual()
	e := &Enforcer{tree: root, options: Options{Clock: manual}}
	var id vfs.FileID
	e.endProvisionalUse(e.provisional.add(id, "temp", vfs.Caller{}))
	manual.Advance(provisionalTTL - time.Second)

	reopened := e.provisional.beginUse(id, "temp")
	manual.Advance(2 * provisionalTTL)
	e.endProvisionalUse(reopened)
	manual.Advance(provisionalTTL - time.Second)
	if !e.provisional.has(id, "temp") {
		t.Fatal("the file has expired early")
	}
	manual.Advance(time.Second)
	if e.provisional.has(id, "temp") {
		t.Error("the file never expires")
	}
}
