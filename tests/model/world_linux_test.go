package model

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/internal/testbed/manualclock"
	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// side is where a call is made.
type side int

const (
	onMount side = iota
	onTwin
)

// world is one mount with its witnesses.
type world struct {
	t       testing.TB
	sandbox *testbed.Sandbox
	roots   [2]string
	// backing and twin are the trees as the last step left them, and paths their sorted names.
	backing, twin snapshot
	paths         []string

	terms terms
	model *reference.Model
	state reference.State
	// files are the descriptors of each of state's handles, by side.
	files map[*reference.Handle][2]int
	// linked holds the files that have had more than one name.
	linked    map[uint64]bool
	inspector *sandbox.Sandbox
	ledger    ledger
	// audit is nil unless the session is --audit-only.
	audit *audit
	// rightsChange says that a reload or an approval may change what can be done to an open file.
	rightsChange bool
	// revision counts the reloads that have voided requests.
	revision int
	tally    *tally
	// first is the backing tree before the mount. hosted says that the host has a hand in it too.
	first  likeness
	hosted bool
	layout layout
}

func newWorld(t testing.TB, terms terms, l layout, tally *tally, flags ...string) *world {
	s := testbed.Self().NewSandbox(t, terms.yaml(), nil)
	s.Flags = append(s.Flags, "--notify=off", "--session", sessionID)
	s.Flags = append(s.Flags, flags...)
	for _, scope := range terms.scopes() {
		s.Flags = append(s.Flags, "--scope", scope)
	}
	twin := filepath.Join(filepath.Dir(s.Root), "twin")
	testbed.Must(t, os.Mkdir(twin, 0o755))
	testbed.Must(t, l.plant(twin))
	testbed.Must(t, l.plant(s.Root))

	// The clock is never advanced, so no scratch file expires however slowly the steps run.
	mounted, _ := manualclock.Mount(t, s)
	w := &world{
		first: likenessOf(t, s.Root), layout: l,
		t: t, sandbox: s, roots: [2]string{mounted.Dir, twin}, tally: tally,
		state: reference.State{Scratch: map[uint64]reference.Scratch{}},
		files: map[*reference.Handle][2]int{}, linked: map[uint64]bool{},
	}
	t.Cleanup(func() {
		for h := range w.files {
			w.release(h)
		}
	})
	w.predictFrom(terms, s.PolicyFile())
	w.refresh()
	w.ledger = newLedger(w)
	return w
}

// predictFrom has the reference and inspect answer for terms, whose policy is in file.
func (w *world) predictFrom(terms terms, file string) {
	inspector, err := sandbox.Open(sandbox.PolicySpec{Root: w.sandbox.Root, Policy: file, Scope: terms.scopes()}, sandbox.Options{})
	testbed.Must(w.t, err)
	w.t.Cleanup(inspector.Close)
	w.inspector = inspector
	w.terms = terms
	w.model = terms.model()
}

const sessionID = "model"

// sessionDir holds the session's log and control socket.
func (w *world) sessionDir() string {
	return filepath.Join(w.sandbox.Home, ".local/state/sandboxfs/sessions", sessionID)
}

func (w *world) path(on side, name string) string { return w.roots[on] + "/" + name }

// refresh is for after a step that has been applied to both trees.
func (w *world) refresh() {
	w.backing, w.twin = w.snapshot(w.sandbox.Root), w.snapshot(w.roots[onTwin])
	if diff := w.twin.diff(w.backing, alike); diff != "" {
		w.t.Fatalf("the backing tree differs from the twin:%s", diff)
	}
	w.state.Tree, w.paths = w.twin.tree(), slices.Sorted(maps.Keys(w.twin))
	for _, it := range w.twin {
		w.linked[it.Inode] = w.linked[it.Inode] || it.Kind == reference.File && it.Links > 1
	}
	// Inode numbers are reused.
	maps.DeleteFunc(w.state.Scratch, func(inode uint64, _ reference.Scratch) bool { return len(w.namesOf(inode)) == 0 })
}

func (w *world) mustBeUntouched() {
	if diff := w.backing.diff(w.snapshot(w.sandbox.Root), identical); diff != "" {
		w.t.Fatalf("the backing tree changed:%s", diff)
	}
}

func (w *world) namesOf(inode uint64) (found []string) {
	for _, name := range w.paths {
		if w.state.Tree[name].Inode == inode {
			found = append(found, name)
		}
	}
	return found
}

func (w *world) isOpen(inode uint64) bool {
	return slices.ContainsFunc(w.state.Handles, func(h *reference.Handle) bool { return h.Inode == inode })
}

func (w *world) release(h *reference.Handle) {
	for _, fd := range w.files[h] {
		unix.Close(fd)
	}
	delete(w.files, h)
	w.state.Handles = slices.DeleteFunc(w.state.Handles, func(other *reference.Handle) bool { return other == h })
}

// trial gives the test bed one of rapid's cases as its test, so that each case unmounts as it ends.
type trial struct {
	testing.TB
	t *rapid.T
}

func (c trial) Cleanup(f func())                  { c.t.Cleanup(f) }
func (c trial) Logf(format string, args ...any)   { c.t.Logf(format, args...) }
func (c trial) Errorf(format string, args ...any) { c.t.Errorf(format, args...) }
func (c trial) Fatalf(format string, args ...any) { c.t.Fatalf(format, args...) }
func (c trial) Fatal(args ...any)                 { c.t.Fatal(args...) }
