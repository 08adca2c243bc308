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
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEnforcer(t *testing.T, root string) *enforce.Enforcer {
	loaded, err := policy.Load(policy.Spec{Root: root})
	must(t, err)
	pipeline, err := guard.Compile(loaded, guard.Session{Root: root})
	must(t, err)
	backing, err := tree.Open(root)
	must(t, err)
	t.Cleanup(backing.Close)
	log, err := audit.Open(os.DevNull, "test", loaded[0].Hash, audit.Options{})
	must(t, err)
	e := enforce.New(pipeline, backing, log, enforce.Options{Clock: clock.System{}, Approvals: approval.New(approval.MaxWait, log.Append)})
	t.Cleanup(e.Close)
	return e
}

func TestAPermitIsGoodOnlyForItsOwnKindAndPath(t *testing.T) {
	root := t.TempDir()
	file := filepath.Join(root, "a")
	must(t, os.WriteFile(file, []byte("text"), 0o644))
	e := newEnforcer(t, root)
	top, err := e.Tree().Stat(".")
	must(t, err)
	entry, err := e.OpenEntry(vfs.ChildRef{Path: "a", Folder: top.FileID})
	must(t, err)
	defer entry.Close()
	attr, err := entry.Stat()
	must(t, err)
	authorize := func(op authz.Op) enforce.Permit {
		permit, err := e.Authorize(vfs.Caller{}, &op)
		must(t, err)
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

	must(t, authorize(authz.Op{Kind: authz.Unlink, Path: "a"}).Remove(entry, &attr, removal))
	if _, err := os.Lstat(file); !os.IsNotExist(err) {
		t.Errorf("after a permitted unlink: %v", err)
	}
}
