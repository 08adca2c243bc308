package model

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// holdWorld is a mount whose policy holds some paths and denies changes beneath one folder.
// The twin gets each call that the mount allows, so it is what the sandbox must see. The backing tree must lag behind it.
type holdWorld struct {
	t           testing.TB
	sandbox     *testbed.Sandbox
	mount, twin string
	// holds hides the paths that are held, since a hold covers the same paths as a hide.
	holds  *reference.Model
	frozen string
	// accepted is the backing tree at the last accept.
	accepted plainTree
	counts   map[string]int
}

// plainTree describes each path's kind, mode and content.
type plainTree map[string]string

func readPlainTree(t testing.TB, root string) plainTree {
	tree := plainTree{}
	testbed.Must(t, filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == root {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(file)
		if info.Mode().IsRegular() {
			data, readErr := os.ReadFile(file)
			content, err = string(data), readErr
		}
		tree[file[len(root)+1:]] = fmt.Sprintf("%v %q", info.Mode(), content)
		return err
	}))
	return tree
}

func (tree plainTree) mustEqual(t testing.TB, what string, want plainTree, isCompared func(name string) bool) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(tree)), slices.Sorted(maps.Keys(want))) {
		if isCompared(name) && tree[name] != want[name] {
			t.Fatalf("%s: %s is [%s], want [%s]", what, name, tree[name], want[name])
		}
	}
}

func everyPath(string) bool { return true }

func newHoldWorld(t testing.TB, held []string, frozen string, l layout, counts map[string]int) *holdWorld {
	policy := fmt.Sprintf("rules: [{%shold: true}, {path: %s/**, deny: [mutate-content, mutate-structure]}]", field("path", held), frozen)
	s := testbed.Self().NewSandbox(t, policy, nil)
	s.Flags = append(s.Flags, "--notify=off")
	w := &holdWorld{t: t, sandbox: s, twin: filepath.Join(filepath.Dir(s.Root), "twin"), frozen: frozen, counts: counts}
	w.holds = terms{Default: reference.Allow, Rules: []reference.Rule{{Path: held, Hide: true}}}.model()
	l = slices.DeleteFunc(l, func(s seedling) bool { return s.kind == "link" }) // a private copy is no hard link
	testbed.Must(t, errors.Join(os.Mkdir(w.twin, 0o755), l.plant(w.twin), l.plant(s.Root)))
	w.accepted = readPlainTree(t, s.Root)
	w.mount = s.Mount().Dir
	return w
}

func (w *holdWorld) isProtected(name string) bool {
	return w.holds.Hidden(name) || strings.HasPrefix(name, w.frozen+"/")
}

// holdCall is one system call, or the few of a save.
type holdCall struct {
	kind, name, other string
	mode              uint32
}

func (w *holdWorld) drawCall(d dice) holdCall {
	tree := readPlainTree(w.t, w.twin)
	existing := slices.Sorted(maps.Keys(tree))
	folders := slices.DeleteFunc(append(slices.Clone(existing), "."), func(name string) bool { return name != "." && tree[name][0] != 'd' })
	drawName := func() string {
		if len(existing) > 0 && d.oneIn(2) {
			return pick(d, existing...)
		}
		return path.Join(pick(d, folders...), pick(d, names...))
	}
	kinds := []string{"write", "write", "append", "save", "truncate", "chmod", "mkdir", "mkdir", "symlink", "link", "unlink", "rmdir", "rename", "rename"}
	c := holdCall{kind: pick(d, kinds...), name: drawName(), other: drawName(), mode: pick[uint32](d, 0o700, 0o755, 0o750)}
	followsSymlink := (c.kind == "chmod" || c.kind == "truncate") && strings.HasPrefix(tree[c.name], "L")
	isPlainLink := c.kind == "link" && !w.holds.Hidden(c.name) && !w.holds.Hidden(c.other)
	if followsSymlink || isPlainLink {
		c.kind = "unlink"
	}
	return c
}

func (c holdCall) make(root string) error {
	name, other := filepath.Join(root, c.name), filepath.Join(root, c.other)
	write := func(name string, flags int) error {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW|flags, 0o644)
		if err != nil {
			return err
		}
		_, err = file.WriteString(c.other)
		return errors.Join(err, file.Close())
	}
	switch c.kind {
	case "write":
		return write(name, os.O_TRUNC)
	case "append":
		return write(name, os.O_APPEND)
	case "save":
		if err := write(name+".tmp", os.O_EXCL); err != nil {
			return err
		}
		err := syscall.Rename(name+".tmp", name)
		if err != nil {
			_ = syscall.Unlink(name + ".tmp") // if it stays, the trees differ
		}
		return err
	case "truncate":
		return syscall.Truncate(name, 1) // a longer size could add zero bytes, which accept does not take unseen
	case "chmod":
		return syscall.Chmod(name, c.mode)
	case "mkdir":
		return syscall.Mkdir(name, c.mode)
	case "symlink":
		return syscall.Symlink(path.Base(c.other), name)
	case "link":
		return syscall.Link(name, other)
	case "unlink":
		return syscall.Unlink(name)
	case "rmdir":
		return syscall.Rmdir(name)
	}
	return syscall.Rename(name, other)
}

func (w *holdWorld) call(c holdCall) {
	var onMount, onTwin syscall.Errno
	errors.As(c.make(w.mount), &onMount)
	isNearFrozen := func(name string) bool {
		return strings.HasPrefix(name+"/", w.frozen+"/") || strings.HasPrefix(w.frozen, name+"/")
	}
	isMove := c.kind == "rename" || c.kind == "link"
	switch {
	case onMount == syscall.EACCES && (isNearFrozen(c.name) || isMove && isNearFrozen(c.other)), onMount == syscall.EXDEV && isMove:
		w.counts[onMount.Error()]++
	case c.kind == "link" && onMount == 0:
		w.t.Fatalf("%+v: a held file got a second name", c)
	default:
		if errors.As(c.make(w.twin), &onTwin); onMount != onTwin {
			w.t.Fatalf("%+v: the mount says %v, and the twin %v", c, onMount, onTwin)
		}
		if onMount == 0 && w.holds.Hidden(c.name) {
			w.counts["held "+c.kind]++
		}
	}
	w.counts["calls"]++
	readPlainTree(w.t, w.mount).mustEqual(w.t, "inside", readPlainTree(w.t, w.twin), everyPath)
	readPlainTree(w.t, w.sandbox.Root).mustEqual(w.t, "on the host", w.accepted, w.isProtected)
}

// resolve accepts or discards all that is held. Either leaves the host and the sandbox with the same tree.
func (w *holdWorld) resolve(command string) {
	before := readPlainTree(w.t, w.sandbox.Root)
	if r := w.sandbox.Do(command, "--all"); r.Status != 0 {
		w.t.Fatalf("%s: %+v", command, r)
	}
	w.counts[command]++
	w.accepted = readPlainTree(w.t, w.sandbox.Root)
	if command == "accept" {
		w.accepted.mustEqual(w.t, "after accept", readPlainTree(w.t, w.twin), everyPath)
	} else {
		w.accepted.mustEqual(w.t, "after discard", before, everyPath)
		w.sandbox.Host("rm -r ../twin; cp -a . ../twin")
	}
	w.sandbox.Unmount()
	w.mount = w.sandbox.Mount().Dir
	readPlainTree(w.t, w.mount).mustEqual(w.t, "inside after "+command, w.accepted, everyPath)
}

func TestAHeldOrDeniedPathNeverChangesOnTheHost(t *testing.T) {
	calls := featureOperations(1500)
	setDefault(t, "rapid.seed", 1)
	setDefault(t, "rapid.steps", 100)
	setDefault(t, "rapid.nofailfile", true)
	setDefault(t, "rapid.checks", 100+calls/10)
	counts, failing := map[string]int{}, false
	rapid.Check(t, func(rt *rapid.T) {
		if counts["calls"] >= calls && !failing {
			return
		}
		failedBefore := failing
		failing = true
		held := generator(func(d dice) []string { return some(d, 3, drawPattern) }).Draw(rt, "held")
		frozen := generator(func(d dice) string { return pick(d, names...) + pick(d, "", "/"+pick(d, names...)) }).Draw(rt, "frozen")
		w := newHoldWorld(trial{t, rt}, held, frozen, generator(drawLayout).Draw(rt, "tree"), counts)
		rt.Repeat(map[string]func(*rapid.T){"call": func(rt *rapid.T) { w.call(generator(w.drawCall).Draw(rt, "call")) }})
		w.resolve(generator(func(d dice) string { return pick(d, "accept", "accept", "discard") }).Draw(rt, "the end"))
		failing = failedBefore
	})
	t.Log(counts)
	for _, what := range []string{"held write", "held save", "held unlink", "held rename", "held chmod", "held mkdir", "accept", syscall.EXDEV.Error()} {
		if counts[what] == 0 {
			t.Errorf("the run never met: %s", what)
		}
	}
}
