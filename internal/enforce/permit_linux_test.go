package enforce_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

func newEnforcer(t *testing.T, root string) *enforce.Enforcer {
	loaded, err := policy.Load(policy.Spec{Root: root})
	testbed.Must(t, err)
	pipeline, err := guard.Compile(loaded, guard.Session{Root: root})
	testbed.Must(t, err)
	backing, err := tree.Open(root)
	testbed.Must(t, err)
	t.Cleanup(backing.Close)
	log, err := audit.Open(os.DevNull, "test", loaded[0].Hash, audit.Options{})
	testbed.Must(t, err)
	e := enforce.New(pipeline, backing, log, enforce.Options{Clock: clock.System{}, Approvals: approval.New(approval.MaxWait, log.Append)})
	t.Cleanup(e.Close)
	return e
}

func TestAPermitIsGoodOnlyForItsOwnKindAndPath(t *testing.T) {
	root := t.TempDir()
	file := filepath.Join(root, "a")
	testbed.Must(t, os.WriteFile(file, []byte("text"), 0o644))
	e := newEnforcer(t, root)
	top, err := e.Tree().Stat(".")
	testbed.Must(t, err)
	entry, err := e.OpenEntry(vfs.ChildRef{Path: "a", Folder: top.FileID})
	testbed.Must(t, err)
	defer entry.Close()
	attr, err := entry.Stat()
	testbed.Must(t, err)
	authorize := func(op authz.Op) enforce.Permit {
		permit, err := e.Authorize(vfs.Caller{}, &op)
		testbed.Must(t, err)
		return permit
	}
	removal := enforce.Removal{Before: func(bool) {}}

	for name, permit := range map[string]enforce.Permit{
		"the zero permit": {},
		"another path":    authorize(authz.Op{Kind: authz.Unlink, Path: "b"}),
		"another kind":    authorize(authz.Op{Kind: authz.Chmod, Path: "a"}),
	} {
		if err := permit.Remove(entry, &attr, removal); err != syscall.EPERM {
			t.Errorf("%s: unlink gave %v", name, err)
		}
	}
	toRead := authorize(authz.Op{Kind: authz.Open, Path: "a", Access: authz.Access{Read: true}})
	if _, _, err := toRead.Open(vfs.NodeRef{Path: "a"}, syscall.O_RDWR|syscall.O_TRUNC, nil); err != syscall.EPERM {
		t.Errorf("a permit to read opened to write: %v", err)
	}
	if content, _ := os.ReadFile(file); string(content) != "text" {
		t.Fatalf("the file holds %q", content)
	}

	testbed.Must(t, authorize(authz.Op{Kind: authz.Unlink, Path: "a"}).Remove(entry, &attr, removal))
	if _, err := os.Lstat(file); !os.IsNotExist(err) {
		t.Errorf("after a permitted unlink: %v", err)
	}
}
