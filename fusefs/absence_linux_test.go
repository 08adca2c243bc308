package fusefs

import (
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// stalling holds back one answer that "a" is absent, from the method that is named.
type stalling struct {
	Backend
	method         string
	used           atomic.Bool
	found, release chan struct{}
}

func (s *stalling) stall(method string, at vfs.ChildRef, err error) {
	if method == s.method && at.Path == "a" && err == syscall.ENOENT && !s.used.Swap(true) {
		close(s.found)
		<-s.release
	}
}

func (s *stalling) Peek(at vfs.ChildRef) (vfs.Attr, error) {
	attr, err := s.Backend.Peek(at)
	s.stall("Peek", at, err)
	return attr, err
}

func (s *stalling) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	attr, err := s.Backend.Lookup(c, at)
	if c.TID == 0 { // the test's own
		s.stall("Lookup", at, err)
	}
	return attr, err
}

func TestAnAbsenceThatIsOutOfDateSparesWhatWasMadeSince(t *testing.T) {
	for method, look := range map[string]func(*bed){
		"Lookup": func(b *bed) { b.Lookup(nil, &fuse.InHeader{NodeId: fuse.FUSE_ROOT_ID}, "a", &fuse.EntryOut{}) },
		"Peek": func(b *bed) {
			b.nodes.mu.Lock()
			root := b.nodes.byID[fuse.FUSE_ROOT_ID]
			b.nodes.mu.Unlock()
			(&batch{filesystem: b.filesystem}).reconcile(root, []string{"a"})
		},
	} {
		t.Run(method, func(t *testing.T) {
			s := &stalling{method: method, found: make(chan struct{}), release: make(chan struct{})}
			b := newBed(t, func(inner Backend) Backend { s.Backend = inner; return s })
			b.sh("touch b")
			go look(b)
			select {
			case <-s.found:
			case <-time.After(time.Minute):
				t.Fatal("nothing looked for the name")
			}
			b.sh("mkdir a")
			nodeOfFolder := func() *node {
				b.nodes.mu.Lock()
				defer b.nodes.mu.Unlock()
				return b.nodes.byID[fuse.FUSE_ROOT_ID].folder.children["a"]
			}
			before := nodeOfFolder()
			close(s.release)
			b.sh("mv b c; touch a/f") // the move waits until the answer has been acted on
			if before == nil || nodeOfFolder() != before {
				t.Error("the new folder lost its node, which would fail whoever works in it")
			}
		})
	}
}
