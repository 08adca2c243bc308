package model

import (
	"maps"
	"slices"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// ledger holds the promises themselves, by inode. It asks the reference only what
// a name allows, so a hole in the rules for renames and links shows here even if
// the reference has the same hole.
type ledger struct {
	// hostLinked files are judged by the name used, so one open name is enough to reach them.
	hostLinked map[uint64]bool
	// granted files were created with a person's yes, or under an earlier policy. While one is scratch, its creator may remove it.
	granted map[uint64]bool
	// sealed files may not be changed while they keep their names.
	sealed map[uint64]substance
	// frozen files may not be moved or removed either, and secret ones may not be read. Both are for good.
	frozen, secret map[uint64]bool
}

func newLedger(w *world) ledger {
	l := ledger{
		hostLinked: map[uint64]bool{},
		granted:    map[uint64]bool{},
		sealed:     map[uint64]substance{},
		frozen:     map[uint64]bool{},
		secret:     map[uint64]bool{},
	}
	l.restart(w)
	return l
}

// restart takes the tree as the host has left it, which no rule binds.
func (l ledger) restart(w *world) {
	clear(l.frozen)
	clear(l.secret)
	for _, it := range w.twin {
		l.hostLinked[it.Inode] = l.hostLinked[it.Inode] || it.Kind == reference.File && it.Links > 1
	}
	l.enter(w)
}

// restartAfterGrant is restart for when open files may hold rights that their names do not give.
// Like a link that the host made, such a file is protected only once it is closed.
func (l ledger) restartAfterGrant(w *world) {
	for _, h := range w.state.Handles {
		l.hostLinked[h.Inode] = true
	}
	for inode := range w.state.Scratch {
		l.granted[inode] = true
	}
	l.restart(w)
}

// suspend drops every promise until the next restart.
func (l ledger) suspend() {
	clear(l.sealed)
	clear(l.frozen)
	clear(l.secret)
}

type question func(name string) reference.Bounds

// protected reports whether the names of a file refuse all these.
func (l ledger) protected(w *world, inode uint64, questions ...question) bool {
	allows := func(name string) bool {
		return slices.ContainsFunc(questions, func(q question) bool { return q(name).MustAllow() })
	}
	if l.hostLinked[inode] {
		return !w.isOpen(inode) && !slices.ContainsFunc(w.namesOf(inode), allows)
	}
	return slices.ContainsFunc(w.namesOf(inode), func(name string) bool { return !allows(name) })
}

func (l ledger) enter(w *world) {
	m := w.model
	gone := func(inode uint64, _ bool) bool { return !w.isOpen(inode) && len(w.namesOf(inode)) == 0 }
	maps.DeleteFunc(l.hostLinked, gone)
	maps.DeleteFunc(l.granted, gone)
	maps.DeleteFunc(l.secret, gone)
	clear(l.sealed)
	for _, it := range w.twin {
		if it.Kind != reference.File {
			continue
		}
		_, isScratch := w.state.Scratch[it.Inode]
		isGrantedScratch := isScratch && l.granted[it.Inode]
		if !isGrantedScratch && l.protected(w, it.Inode, m.Change, m.Append, m.Create) {
			l.sealed[it.Inode] = it.substance
			if l.protected(w, it.Inode, m.Change, m.Append, m.Create, m.Move, m.Delete) {
				l.frozen[it.Inode] = true
			}
		}
		if l.protected(w, it.Inode, m.Read) {
			l.secret[it.Inode] = true
		}
	}
}

// audit is for after a change made through the mount.
func (l ledger) audit(w *world) {
	for name, it := range w.twin {
		if was, sealed := l.sealed[it.Inode]; sealed && was != it.substance {
			w.t.Fatalf("%s denies every change, and went from %#v to %#v", name, was, it.substance)
		}
		if l.secret[it.Inode] && w.model.Read(name).MustAllow() {
			w.t.Fatalf("a file that denied read can now be read as %s", name)
		}
	}
	l.enter(w)
	for inode := range l.frozen {
		if _, sealed := l.sealed[inode]; !sealed && (!l.hostLinked[inode] || !w.isOpen(inode)) {
			w.t.Fatalf("a file that denied all mutation is gone or released: its names are now %q", w.namesOf(inode))
		}
	}
	w.tally.seen["ledger: a step beside a frozen file"] += min(len(l.frozen), 1)
	w.tally.seen["ledger: a step beside a secret file"] += min(len(l.secret), 1)
}

func (l ledger) revealed(w *world, inode uint64) {
	if l.secret[inode] {
		w.t.Fatalf("a file that denies read was read: its names are %q", w.namesOf(inode))
	}
}
