package authz_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const testPolicy = `
default: deny
rules:
  - {path: "**", allow: [read, search]}
  - {path: "free/**", allow: [read, search, mutate-content, mutate-structure]}
  - {path: "edit/**", allow: [read, search, mutate-content]}
  - {path: "old/**", allow: [read, search, edit]}
  - {path: "logs/**", allow: [read, search, append]}
  - {path: "asked/**", allow: [read, search], ask: [mutate-content]}
  - {path: "free/unread/**", deny: [read]}
  - {path: "free/box/kept", deny: [mutate-content, mutate-structure]}
  - {path: "free/hidden", hide: true}
`

var testFiles = []string{
	"plain", "free/a", "free/b", "free/hidden", "free/unread/a", "free/box/kept", "free/dir/a", "edit/a", "edit/.a.tmp", "logs/a", "asked/a",
}

// newAuthorizer decides by policyText on a plain directory that holds testFiles.
func newAuthorizer(t *testing.T, policyText string) *authz.Authorizer {
	return newAuthorizerAt(t, t.TempDir(), policyText)
}

func newAuthorizerAt(t *testing.T, root, policyText string) *authz.Authorizer {
	for _, name := range testFiles {
		testbed.Must(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o755))
		testbed.Must(t, os.WriteFile(filepath.Join(root, name), []byte("text\n"), 0o644))
	}
	file := filepath.Join(t.TempDir(), "policy.yaml")
	testbed.Must(t, os.WriteFile(file, []byte(policyText), 0o644))
	loaded, err := policy.Load(policy.Spec{Root: root, Flag: file})
	testbed.Must(t, err)
	pipeline, err := guard.Compile(loaded, guard.Session{Root: root})
	testbed.Must(t, err)
	backing, err := tree.Open(root)
	testbed.Must(t, err)
	t.Cleanup(backing.Close)
	return &authz.Authorizer{Pipeline: pipeline, Tree: backing}
}

// handles is the open handles of any file.
type handles struct{ all, surelyOpen authz.Access }

func (h handles) Access(vfs.FileID, string) (all, surelyOpen authz.Access) {
	return h.all, h.surelyOpen
}

func (handles) WritersElsewhere(vfs.FileID, string) (found, mayBeClosed bool) { return false, false }

func open(path string, flags int) *authz.Op {
	return &authz.Op{Kind: authz.Open, Path: path, Access: authz.AccessOf(flags)}
}

func create(path string, flags int, mode uint32) *authz.Op {
	return &authz.Op{Kind: authz.Create, Path: path, Access: authz.AccessOf(flags), Mode: mode, IsExclusive: flags&syscall.O_EXCL != 0}
}

func onTemp(kind authz.Kind, path string, state authz.TempState) *authz.Op {
	return &authz.Op{Kind: kind, Path: path, Temp: func() authz.TempState { return state }}
}

func move(t *testing.T, a *authz.Authorizer, kind authz.Kind, from, to string) *authz.Op {
	file, err := a.Tree.Stat(from)
	testbed.Must(t, err)
	m := authz.Move{From: from, To: to, File: file, IsOwnTemp: strings.HasSuffix(from, ".tmp")}
	if replaced, err := a.Tree.Stat(to); err == nil {
		m.Replaces = &replaced
	}
	return &authz.Op{Kind: kind, Path: from, Moves: []authz.Move{m}, Handles: handles{}}
}

// outcome is "allow", "ask", or the error of a refused caller.
func outcome(d authz.Decision) string {
	if d.Verdict == policy.Deny {
		return d.RefusalErrno().Error()
	}
	return d.Verdict.String()
}

func TestEachOperationGetsItsVerdictAndErrno(t *testing.T) {
	a := newAuthorizer(t, testPolicy)
	const allow, ask = "allow", "ask"
	eacces := syscall.EACCES.Error()
	eperm := syscall.EPERM.Error()
	enoent := syscall.ENOENT.Error()
	cases := []struct {
		name string
		op   *authz.Op
		want string
	}{
		{"an unknown kind", &authz.Op{Path: "free/a"}, eperm},
		{"lookup", &authz.Op{Kind: authz.Lookup, Path: "plain"}, allow},
		{"lookup of a hidden file", &authz.Op{Kind: authz.Lookup, Path: "free/hidden"}, enoent},
		{"read", open("plain", syscall.O_RDONLY), allow},
		{"read of an unreadable file", open("free/unread/a", syscall.O_RDONLY), eacces},
		{"read of a hidden file", open("free/hidden", syscall.O_RDONLY), enoent},
		{"write to a read-only file", open("plain", syscall.O_WRONLY), eacces},
		{"O_TRUNC with O_RDONLY", open("plain", syscall.O_RDONLY|syscall.O_TRUNC), eacces},
		{"write to an unreadable file", open("free/unread/a", syscall.O_WRONLY), allow},
		{"O_RDWR on an unreadable file", open("free/unread/a", syscall.O_RDWR), eacces},
		{"append to a log", open("logs/a", syscall.O_WRONLY|syscall.O_APPEND), allow},
		{"edit of a log", open("logs/a", syscall.O_WRONLY), eacces},
		{"O_TRUNC with O_APPEND on a log", open("logs/a", syscall.O_WRONLY|syscall.O_APPEND|syscall.O_TRUNC), eacces},
		{"edit that needs approval", open("asked/a", syscall.O_WRONLY), ask},
		{"create", create("edit/new", syscall.O_WRONLY, 0o644), allow},
		{"create where nothing may change", create("new", syscall.O_WRONLY, 0o644), eacces},
		{"create with setuid", create("free/new", syscall.O_WRONLY, 0o4755), eperm},
		{"refused create of a file that exists", create("plain", syscall.O_WRONLY, 0o644), syscall.ESTALE.Error()},
		{"the same with O_EXCL", create("plain", syscall.O_WRONLY|syscall.O_EXCL, 0o644), syscall.EEXIST.Error()},
		{"create over a hidden file", create("free/hidden", syscall.O_WRONLY|syscall.O_EXCL, 0o644), enoent},
		{"mkdir", &authz.Op{Kind: authz.Mkdir, Path: "free/new"}, allow},
		{"mkdir where nothing may change", &authz.Op{Kind: authz.Mkdir, Path: "new"}, eacces},
		{"symlink", &authz.Op{Kind: authz.Symlink, Path: "free/new"}, allow},
		{"symlink where only content may change", &authz.Op{Kind: authz.Symlink, Path: "edit/new"}, eacces},
		{"FIFO", &authz.Op{Kind: authz.Mknod, Path: "free/new", Mode: syscall.S_IFIFO}, allow},
		{"device node", &authz.Op{Kind: authz.Mknod, Path: "free/new", Mode: syscall.S_IFCHR}, eperm},
		{"unlink", &authz.Op{Kind: authz.Unlink, Path: "free/a"}, allow},
		{"unlink where only content may change", &authz.Op{Kind: authz.Unlink, Path: "edit/a"}, eacces},
		{"unlink of an own exclusive temp file", onTemp(authz.Unlink, "edit/.a.tmp", authz.OwnExclusiveTemp), allow},
		{"unlink of an own file that may have been there", onTemp(authz.Unlink, "edit/.a.tmp", authz.OwnTemp), eacces},
		{"chmod", &authz.Op{Kind: authz.Chmod, Path: "edit/a", Mode: 0o755}, allow},
		{"chmod of an own temp file", onTemp(authz.Chmod, "edit/.a.tmp", authz.OwnTemp), allow},
		{"the same where only editing is allowed", onTemp(authz.Chmod, "old/a", authz.OwnTemp), allow},
		{"chmod of a log", &authz.Op{Kind: authz.Chmod, Path: "logs/a", Mode: 0o755}, eacces},
		{"chmod u+s", &authz.Op{Kind: authz.Chmod, Path: "free/a", Mode: 0o4755}, eperm},
		{"chmod g+s on a directory", &authz.Op{Kind: authz.Chmod, Path: "free/dir", IsDir: true, Mode: 0o2755}, allow},
		{"truncate of a log", &authz.Op{Kind: authz.Truncate, Path: "logs/a"}, eacces},
		{"a user xattr", &authz.Op{Kind: authz.SetXattr, Path: "free/a", Xattr: "user.x"}, allow},
		{"a file capability", &authz.Op{Kind: authz.SetXattr, Path: "free/a", Xattr: "security.capability"}, syscall.EOPNOTSUPP.Error()},
		{"getxattr of an unreadable file", &authz.Op{Kind: authz.GetXattr, Path: "free/unread/a"}, eacces},
		{"hard link", move(t, a, authz.Link, "free/a", "free/new"), allow},
		{"hard link to a read-only file", move(t, a, authz.Link, "plain", "free/new"), eacces},
		{"hard link that would reveal a file", move(t, a, authz.Link, "free/unread/a", "free/new"), eacces},
		{"rename", move(t, a, authz.Rename, "free/a", "free/new"), allow},
		{"rename over a file", move(t, a, authz.Rename, "free/a", "free/b"), allow},
		{"rename where only content may change", move(t, a, authz.Rename, "edit/a", "edit/new"), eacces},
		{"save through a temp file", move(t, a, authz.Rename, "edit/.a.tmp", "edit/a"), allow},
		{"save over a read-only file", move(t, a, authz.Rename, "edit/.a.tmp", "plain"), eacces},
		{"save over a log", move(t, a, authz.Rename, "edit/.a.tmp", "logs/a"), eacces},
		{"rename that would reveal a file", move(t, a, authz.Rename, "free/unread/a", "free/new"), eacces},
		{"rename of a directory", move(t, a, authz.Rename, "free/dir", "free/new"), allow},
		{"rename of a directory that holds a protected file", move(t, a, authz.Rename, "free/box", "free/new"), eacces},
	}
	for _, c := range cases {
		if d := a.Decide(c.op); outcome(d) != c.want {
			t.Errorf("%s: got %q (%s), want %q", c.name, outcome(d), d.Reason, c.want)
		}
	}
}

func TestTheZeroDecisionDenies(t *testing.T) {
	var d authz.Decision
	if d.GoesAhead() || d.RefusalErrno() != syscall.EACCES {
		t.Errorf("goes ahead: %v, errno: %v", d.GoesAhead(), d.RefusalErrno())
	}
}

func TestARecordNamesTheCheckThatWasDecided(t *testing.T) {
	a := newAuthorizer(t, testPolicy)
	cases := []struct {
		op   *authz.Op
		want groups.Op
	}{
		{move(t, a, authz.Rename, "free/a", "free/new"), groups.Move},
		{move(t, a, authz.Rename, "edit/.a.tmp", "edit/a"), groups.Edit},
		{move(t, a, authz.Rename, "edit/.a.tmp", "edit/new"), groups.Create},
		{onTemp(authz.Unlink, "edit/.a.tmp", authz.OwnExclusiveTemp), groups.Create},
		{onTemp(authz.Unlink, "free/a", authz.OwnExclusiveTemp), groups.Delete},
	}
	for _, c := range cases {
		d := a.Decide(c.op)
		record := d.Record(c.op.Kind)
		if record.Verdict != "allow" || record.Group != c.want.Group() || record.Tool != c.want.Tool() {
			t.Errorf("%s %s: got %s %s/%s, want allow %s/%s", c.op.Kind, c.op.Path, record.Verdict, record.Group, record.Tool, c.want.Group(), c.want.Tool())
		}
	}
}

func TestAMoveUnderTighterRulesWaitsOnlyForAHandleThatMayBeClosed(t *testing.T) {
	a := newAuthorizer(t, testPolicy)
	reader := authz.Access{Read: true}
	cases := []struct {
		name        string
		handles     handles
		verdict     policy.Verdict
		awaitsClose bool
	}{
		{name: "no handle", verdict: policy.Allow},
		{name: "a reader", handles: handles{all: reader, surelyOpen: reader}, verdict: policy.Deny},
		{name: "a reader that may be closed", handles: handles{all: reader}, verdict: policy.Deny, awaitsClose: true},
	}
	for _, c := range cases {
		op := move(t, a, authz.Rename, "free/a", "free/unread/new")
		op.Handles = c.handles
		if d := a.Decide(op); d.Verdict != c.verdict || d.AwaitsClose != c.awaitsClose {
			t.Errorf("%s: got %v (%s), awaits a close: %v", c.name, d.Verdict, d.Reason, d.AwaitsClose)
		}
	}
}

func TestAnAppenderIsGrantedEditsOnlyWhereItCouldHaveAskedForThem(t *testing.T) {
	a := newAuthorizer(t, testPolicy)
	for path, want := range map[string]bool{"edit/a": true, "logs/a": false} {
		if got := a.Grant(open(path, syscall.O_WRONLY|syscall.O_APPEND)); got.Edit != want || !got.Append || got.Read {
			t.Errorf("%s: got %+v", path, got)
		}
	}
}

func TestDecidingCountsNothing(t *testing.T) {
	a := newAuthorizer(t, testPolicy+"guards:\n  velocity: {delete: {max: 1, window: 1h}}\n")
	unlink := &authz.Op{Kind: authz.Unlink, Path: "free/a"}
	var d authz.Decision
	for range 3 {
		if d = a.Decide(unlink); !d.Allowed() {
			t.Fatalf("refused before anything was counted: %s", d.Reason)
		}
	}
	const regardless = false
	a.Pipeline.Commit(regardless, d.Events...)
	if d = a.Decide(&authz.Op{Kind: authz.Unlink, Path: "free/b"}); d.Allowed() {
		t.Error("allowed past the budget")
	}
}

func TestAnExhaustiveAuthorizerPutsAMoveThatIsTooLargeToCheckToTheGuards(t *testing.T) {
	root := t.TempDir()
	a := newAuthorizerAt(t, root, `
rules: [{path: "free/big/kept", deny: [delete]}]
guards: {velocity: {move: {max: 0, window: 1m}, advisory: low}}
`)
	a.IsExhaustive = true
	// An audit-only session carries such a move out, where any other answers EXDEV.
	big := filepath.Join(root, "free/big")
	testbed.Must(t, os.Mkdir(big, 0o755))
	for i := range 10_001 {
		testbed.Must(t, os.Link(filepath.Join(root, "plain"), filepath.Join(big, strconv.Itoa(i))))
	}
	d := a.Decide(move(t, a, authz.Rename, "free/big", "free/moved"))
	if d.Errno != syscall.EXDEV || len(d.Events) == 0 || len(d.Evidence) == 0 {
		t.Errorf("got %q with %d events and %d findings", outcome(d), len(d.Events), len(d.Evidence))
	}
}
