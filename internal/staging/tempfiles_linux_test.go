package staging_test

import (
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

func TestRenewCoversATempFileThatWasClosedAfterFind(t *testing.T) {
	manual := clock.NewManual()
	files := staging.NewTempFiles(manual)
	defer files.Close()
	open := files.Add(staging.TempFile{Path: "a.tmp"})
	found, _ := files.Find(open.ID, "a.tmp")

	// The kernel reports the close while the rename is waiting for a person.
	files.Closed(open, vfs.Time{})
	manual.Advance(2 * staging.TempTTL)
	files.Renew(found)

	if _, isTemp := files.Find(found.ID, "a.tmp"); !isTemp {
		t.Fatal("the wait for approval has used up the file's time")
	}
	manual.Advance(staging.TempTTL)
	if _, isTemp := files.Find(found.ID, "a.tmp"); isTemp {
		t.Error("the renewed file never expires")
	}
}
