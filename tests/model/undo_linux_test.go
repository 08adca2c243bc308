package model

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// likeness is all of a tree that undo must bring back, by path.
type likeness map[string]portrait

type portrait struct {
	mode                  uint32
	content, note, target string
	modified              unix.Timespec
	links                 uint64
	// eldest is the first of the file's names.
	eldest string
}

func likenessOf(t testing.TB, root string) likeness {
	l, eldest := likeness{}, map[uint64]string{}
	testbed.Must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		var st unix.Stat_t
		if err == nil {
			err = unix.Lstat(path, &st)
		}
		name, _ := filepath.Rel(root, path)
		if eldest[st.Ino] == "" {
			eldest[st.Ino] = name
		}
		p := portrait{mode: st.Mode, modified: st.Mtim, links: uint64(st.Nlink), eldest: eldest[st.Ino]} //nolint:unconvert // it is narrower on arm64
		p.target, _ = os.Readlink(path)
		note := make([]byte, 256)
		if n, err := unix.Lgetxattr(path, attribute, note); err == nil {
			p.note = string(note[:n])
		}
		if err == nil && st.Mode&unix.S_IFMT == unix.S_IFREG {
			var content []byte
			content, err = os.ReadFile(path)
			p.content = string(content)
		}
		l[name] = p
		return err
	}))
	return l
}

func (l likeness) mustBe(t testing.TB, root, after string) {
	now, all := likenessOf(t, root), maps.Clone(l)
	maps.Copy(all, now)
	var diff strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if l[name] != now[name] {
			fmt.Fprintf(&diff, "\n%s\n  want %.300v\n  got  %.300v", name, fmt.Sprintf("%#v", l[name]), fmt.Sprintf("%#v", now[name]))
		}
	}
	if diff.Len() > 0 {
		t.Fatalf("after %s, the tree differs:%s", after, &diff)
	}
}

var interim = regexp.MustCompile(`sandboxfs: someone else changed .* their version is kept as .*\n`)

// mustBeUndoable ends the session, and takes it back, forth and back again.
func (w *world) mustBeUndoable(killed bool) {
	if killed {
		testbed.Must(w.t, w.sandbox.Mounted.Server.Process.Kill())
		w.sandbox.Mounted.Wait()
	}
	for h := range w.files {
		w.release(h)
	}
	w.sandbox.Unmount()
	final := likenessOf(w.t, w.sandbox.Root)
	if w.hosted {
		// Nobody can say what should be left of the host's work, but none of it may be lost.
		r := w.sandbox.Do("undo", "--force")
		r.Stderr = interim.ReplaceAllString(r.Stderr, "")
		if r.Status > 1 || strings.Contains(r.Stdout, "cannot be put back: ") || r.Stderr != "" && !strings.Contains(r.Stderr, "changed nothing") {
			w.t.Fatalf("undo --force: %+v\n%s", r, journalsOf(w.sandbox))
		} else if _, err := os.Lstat(w.sandbox.Root + "/.sandboxfs"); err == nil {
			w.t.Fatalf("undo left files aside:\n%s", r.Stdout)
		} else if redo(w.t, w.sandbox, r.Stdout) {
			final.mustBe(w.t, w.sandbox.Root, "undoing\n"+r.Stdout)
		}
		return
	}
	mustApply(w.t, w.sandbox, w.layout, final)
	said := mustUndo(w.t, w.sandbox)
	w.first.mustBe(w.t, w.sandbox.Root, "undo\n"+said)
	if again := mustUndo(w.t, w.sandbox); again != "" && !strings.HasPrefix(again, "nothing to undo") {
		w.t.Fatalf("a second undo found more to do:\n%s", again)
	}
	if redo(w.t, w.sandbox, said) {
		final.mustBe(w.t, w.sandbox.Root, "undoing\n"+said)
		w.first.mustBe(w.t, w.sandbox.Root, "undoing once more\n"+mustUndo(w.t, w.sandbox))
		w.tally.seen["undone, redone and undone"]++
	}
}

func mustUndo(t testing.TB, s *testbed.Sandbox, args ...string) string {
	r := s.Do(append([]string{"undo"}, args...)...)
	if r.Status != 0 || r.Stderr != "" && !strings.Contains(r.Stderr, "changed nothing") && !strings.Contains(r.Stderr, "undoing: ") {
		t.Fatalf("undo %q: %+v\n%s", args, r, journalsOf(s))
	}
	return r.Stdout
}

var wayBack = regexp.MustCompile(`sandboxfs undo --session (\S+)`)

// redo follows an undo's own advice, if it gave any.
func redo(t testing.TB, s *testbed.Sandbox, said string) bool {
	found := wayBack.FindStringSubmatch(said)
	if found != nil {
		mustUndo(t, s, "--session", found[1])
	}
	return found != nil
}

// mustApply has git apply the session's diff to a copy of the first tree.
func mustApply(t testing.TB, s *testbed.Sandbox, l layout, final likeness) {
	copied := filepath.Join(filepath.Dir(s.Root), "applied")
	testbed.Must(t, os.Mkdir(copied, 0o755))
	testbed.Must(t, l.plant(copied))
	for _, seedling := range slices.Backward(l) {
		_ = unix.Rmdir(filepath.Join(copied, seedling.name)) // a patch has no way to remove an empty folder
	}
	diff := s.Do("diff")
	apply := func(flags ...string) testbed.Result {
		cmd := s.Command("git", append([]string{"apply", "--allow-empty", "--whitespace=nowarn"}, flags...)...)
		cmd.Dir, cmd.Stdin = copied, strings.NewReader(diff.Stdout)
		return s.Finish(cmd)
	}
	r := apply()
	// git looks through a symlink that is to become a folder, whoever wrote the patch. So those must go first.
	if strings.Contains(r.Stderr, "symbolic link") {
		var first, rest []string
		for name, was := range likenessOf(t, copied) {
			if was.target != "" && final[name].mode&unix.S_IFMT == unix.S_IFDIR {
				first, rest = append(first, "--include="+name), append(rest, "--exclude="+name)
			}
		}
		if r = apply(first...); r.Status == 0 {
			r = apply(rest...)
		}
	}
	if diff.Status != 0 || r.Status != 0 {
		t.Fatalf("git apply: %+v\nof %+v", r, diff)
	}
	got, all := likenessOf(t, copied), maps.Clone(final)
	maps.Copy(all, got)
	for name := range all {
		if want := final[name]; !strings.Contains(want.content, "\x00") && want.inGit() != got[name].inGit() {
			t.Fatalf("the patch makes %s %#v, and it is %#v:\n%s", name, got[name].inGit(), want.inGit(), diff.Stdout)
		}
	}
}

func (p portrait) inGit() portrait {
	switch kind := p.mode & unix.S_IFMT; kind {
	case unix.S_IFREG:
		return portrait{mode: kind | p.mode&unix.S_IXUSR, content: p.content}
	case unix.S_IFLNK:
		return portrait{mode: kind, target: p.target}
	}
	return portrait{}
}

func journalsOf(s *testbed.Sandbox) string {
	return s.Host("tail -n 500 ~/.local/state/sandboxfs/history/*/journal.jsonl | cut -c1-150")
}
