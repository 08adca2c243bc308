package model

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// rashKinds are the host's edits and a few more, for a program that does them through the mount.
var rashKinds = func() map[string]func(e hostEdit, name, other string) error {
	kinds := maps.Clone(hostKinds)
	kinds["truncate"] = func(e hostEdit, name, _ string) error { return unix.Truncate(name, int64(len(e.data))) }
	kinds["setxattr"] = func(e hostEdit, name, _ string) error { return unix.Lsetxattr(name, attribute, []byte(e.data), 0) }
	return kinds
}()

func drawRash(d dice, l layout) (edits []hostEdit) {
	place := func() string {
		name := pick(d, l...).name
		return pick(d, name, name, path.Join(path.Dir(name), pick(d, names...)))
	}
	for range 40 {
		kind := pick(d, append(slices.Sorted(maps.Keys(rashKinds)), "rename", "rename", "write")...)
		edits = append(edits, hostEdit{kind, place(), place(), string(drawData(d)), drawMode(d)})
	}
	return edits
}

// linger waits for less than a sleep can.
func linger(microseconds int) {
	for start := time.Now(); time.Since(start) < time.Duration(microseconds)*time.Microsecond; {
		continue
	}
}

func TestUndoRestoresTheTreeWhereverTheServerOrAnUndoIsKilled(t *testing.T) {
	setDefault(t, "rapid.seed", 1)
	setDefault(t, "rapid.nofailfile", true)
	setDefault(t, "rapid.checks", 100+*operations/10)
	testbed.Program(t)
	rounds, cutShort := 0, 0
	rapid.Check(t, func(rt *rapid.T) {
		if rounds++; rounds > 100+*operations/2000 {
			return
		}
		t := trial{t, rt}
		// With no symlink that climbs, every path stays in the mount.
		l := slices.DeleteFunc(generator(drawLayout).Draw(rt, "tree"), func(s seedling) bool { return s.kind == "symlink" && !filepath.IsLocal(s.target) })
		if len(l) == 0 {
			rt.Skip("an empty tree")
		}
		edits := generator(func(d dice) []hostEdit { return drawRash(d, l) }).Draw(rt, "edits")
		when := generator(func(d dice) [4]int { return [4]int{d.below(len(edits)), d.below(400), d.below(30), d.below(100)} }).Draw(rt, "kills")
		s := testbed.Self().NewSandbox(t, "default: allow", nil)
		testbed.Must(t, l.plant(s.Root))
		first := likenessOf(t, s.Root)
		killServerDuring(s.Mount(), edits, when[0], when[1])
		if killUndo(t, s, when[2], when[3]) {
			cutShort++
		}
		first.mustBe(t, s.Root, "undo\n"+mustUndo(t, s))
	})
	if t.Logf("%d undos were cut short", cutShort); cutShort == 0 {
		t.Error("no undo was cut short")
	}
}

// killServerDuring kills it some microseconds after the given edit has begun.
func killServerDuring(m *testbed.Mounted, edits []hostEdit, at, microseconds int) {
	for i, e := range edits {
		if i == at {
			go func() {
				linger(microseconds)
				_ = m.Server.Process.Kill()
			}()
		}
		_ = rashKinds[e.kind](e, m.Path(e.name), m.Path(e.other))
	}
	m.Wait()
}

// killUndo kills an undo soon after it has added so many facts to the journal, and reports whether that was in time.
func killUndo(t testing.TB, s *testbed.Sandbox, facts, microseconds int) bool {
	journals, _ := filepath.Glob(filepath.Join(s.Home, ".local/state/sandboxfs/history/*/journal.jsonl"))
	if len(journals) == 0 {
		return false
	}
	size := func() int64 {
		info, err := os.Stat(journals[0])
		testbed.Must(t, err)
		return info.Size()
	}
	goal := size() + int64(facts*len(fmt.Sprintln(`{"fact":"undoing","path":"a/b"}`)))
	undo, ended := s.Command("sandboxfs", "undo"), make(chan bool, 1)
	undo.Dir = s.Root
	testbed.Must(t, undo.Start())
	go func() { ended <- undo.Wait() == nil }()
	for size() <= goal && len(ended) == 0 {
		linger(10)
	}
	linger(microseconds)
	_ = undo.Process.Kill()
	<-ended
	return !undo.ProcessState.Exited()
}
