package model

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

const (
	seenReload     = "reload: a new policy"
	seenKeptRights = "reload: an open file kept a right that the new policy refuses"
)

func TestReloadChangesTheRulesButNotOpenFiles(t *testing.T) {
	tally := runSessions(t, featureOperations(400), func(rt *rapid.T, tally *tally) (*world, []action) {
		w := newWorld(trial{t, rt}, generator(drawTerms).Draw(rt, "terms"), generator(drawLayout).Draw(rt, "tree"), tally)
		w.rightsChange = true
		return w, slices.Concat(actions, []action{{5, drawReload}, {1, drawBadReload}})
	})
	tally.mustHaveSeen(t, seenReload, seenKeptRights)
}

// reload has the session read this policy, and gives its reply.
func (w *world) reload(policy string) (control.Reply, error) {
	testbed.Must(w.t, os.WriteFile(w.sandbox.PolicyFile(), []byte(policy), 0o644))
	return control.Send(w.sessionDir(), control.Request{Op: control.Reload})
}

// reloading replaces the policy. The scope is a flag, so it stays.
type reloading struct{ next terms }

func drawReload(w *world, d dice) step {
	next := drawTerms(d)
	next.Scope = w.terms.Scope
	// A random policy seldom restricts a file that is open.
	if h := w.drawHandle(d, anyHandle); h != nil && d.oneIn(2) {
		next.Rules = append(next.Rules, reference.Rule{Path: []string{"./" + h.Name}, Deny: pick(d, usualDenials...), Final: true})
	}
	return reloading{next}
}

func (r reloading) GoString() string { return "reload with " + r.next.GoString() }

func (r reloading) take(w *world) {
	// Looking first fills the kernel's caches, so that whatever the reload does not invalidate stays wrong.
	if stale := w.stale(); stale != "" {
		w.t.Fatalf("before the reload, %s", stale)
	}
	reply, err := w.reload(r.next.yaml())
	testbed.Must(w.t, err)
	w.predictFrom(r.next, w.sandbox.PolicyFile())
	for inode := range w.state.Scratch {
		w.state.ForgetScratch(inode, "a scratch file was made under another policy")
	}
	w.ledger.restartAfterGrant(w)
	w.tally.seen[seenReload]++

	if stale := w.stale(); stale != "" {
		w.t.Fatalf("after the reload, %s", stale)
	}
	for _, name := range w.paths {
		_, err := w.model.Resolve(w.state.Tree, name, false)
		if err == reference.ErrHidden && unix.Lstat(w.path(onMount, name), new(unix.Stat_t)) != unix.ENOENT {
			w.t.Fatalf("after the reload, %s is not hidden", name)
		}
	}
	w.mustBeUntouched()
	for _, h := range w.state.Handles {
		if _, err := w.model.Resolve(w.state.Tree, h.Name, false); err == reference.ErrHidden {
			h.WasHidden = true
			w.linked[h.Inode] = true // if the name comes back, the kernel takes it for another
		}
		w.mustKeepRights(h, reply)
	}
}

// mustKeepRights uses a handle that the new policy would not open, and checks that the reload has listed it.
func (w *world) mustKeepRights(h *reference.Handle, reply control.Reply) {
	if h.Unlinked || !w.model.Open(h.Name, true, reference.Access{Read: h.Read, Write: h.Write, Append: h.Append}).MustRefuse() {
		return
	}
	listed := false
	for _, record := range reply.HandlesNowDenied {
		listed = listed || string(record.Path) == h.Name
	}
	if !listed {
		w.t.Fatalf("the reload does not list %+v among %+v", *h, reply.HandlesNowDenied)
	}
	if h.Read {
		drawRead(w, dice{}, h).take(w)
	}
	if h.Write {
		w.through(h, "write", "kept", func(fd int) (string, error) { return counted(unix.Write(fd, []byte("kept"))) }).take(w)
	}
	w.tally.seen[seenKeptRights]++
}

// badReload offers a policy that does not load. The steps after it find the old one in force.
type badReload struct{}

func drawBadReload(*world, dice) step { return badReload{} }

func (badReload) GoString() string { return "reload with a bad policy" }

func (badReload) take(w *world) {
	if _, err := w.reload("default: allow\nrules: [{path: a, deny: nonsense}]\n"); err == nil {
		w.t.Fatal("a bad policy was loaded")
	}
	testbed.Must(w.t, os.WriteFile(w.sandbox.PolicyFile(), []byte(w.terms.yaml()), 0o644))
}
