package fusefs

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// statFailingBackend opens files whose Stat fails once, just after a flock.
type statFailingBackend struct{ Backend }

type statFailingFile struct {
	vfs.File
	justLocked atomic.Bool
}

func (b statFailingBackend) Open(c vfs.Caller, o vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	file, attr, err := b.Backend.Open(c, o, flags)
	if err != nil {
		return nil, attr, err
	}
	return &statFailingFile{File: file}, attr, nil
}

func (f *statFailingFile) Flock(how int) error {
	f.justLocked.Store(how != syscall.LOCK_UN)
	return f.File.Flock(how)
}

func (f *statFailingFile) Stat() (vfs.Attr, error) {
	if f.justLocked.Swap(false) {
		return vfs.Attr{}, syscall.ESTALE
	}
	return f.File.Stat()
}

func TestALockThatWasTakenIsReportedAsTakenEvenIfStatFails(t *testing.T) {
	testbed.NeedPrograms(t, "flock")
	b := newBed(t, func(inner Backend) Backend { return statFailingBackend{inner} })
	testbed.Files{"a": "text"}.WriteIn(t, b.root)
	got := b.sh(`exec 3<a; flock -n 3 && echo taken; flock -n ../root/a true || echo "held on the host"; cat <&3`)
	if got != "taken\nheld on the host\ntext" {
		t.Errorf("got %q", got)
	}
}
