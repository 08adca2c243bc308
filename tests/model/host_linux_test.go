package model

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// hostEdits is a few changes that the host makes to the backing tree, with no pause between them.
type hostEdits []hostEdit

type hostEdit struct {
	kind, name, other, data string
	mode                    uint32
}

var hostKinds = map[string]func(e hostEdit, name, other string) error{
	"write":   func(e hostEdit, name, _ string) error { return os.WriteFile(name, []byte(e.data), 0o644) },
	"chmod":   func(e hostEdit, name, _ string) error { return unix.Chmod(name, e.mode) },
	"mkdir":   func(_ hostEdit, name, _ string) error { return unix.Mkdir(name, 0o755) },
	"symlink": func(e hostEdit, name, _ string) error { return unix.Symlink(path.Base(e.other), name) },
	"remove":  func(_ hostEdit, name, _ string) error { return os.RemoveAll(name) },
	"rename":  func(_ hostEdit, name, other string) error { return unix.Rename(name, other) },
	"link":    func(_ hostEdit, name, other string) error { return unix.Link(name, other) },
	"exchange": func(_ hostEdit, name, other string) error {
		return unix.Renameat2(unix.AT_FDCWD, name, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)
	},
	"save": func(e hostEdit, name, _ string) error {
		return errors.Join(os.WriteFile(name+"~", []byte(e.data), 0o644), unix.Rename(name+"~", name))
	},
}

func drawHostEdits(w *world, d dice) step {
	if !w.hosted {
		return nil
	}
	var edits hostEdits
	for range 1 + d.below(3) {
		e := hostEdit{data: string(drawData(d)), mode: drawMode(d), other: w.drawPlace(d)}
		switch e.kind = pick(d, "write", "write", "save", "chmod", "mkdir", "symlink", "remove", "rename", "rename", "link", "exchange"); e.kind {
		case "write", "save", "link":
			e.name = pick(d, w.drawPath(d, reference.File), w.drawPath(d, reference.File), w.drawPlace(d))
		case "mkdir", "symlink":
			e.name = w.drawPlace(d)
		case "exchange":
			e.name, e.other = w.drawPath(d), w.drawPath(d)
		default:
			e.name = w.drawPath(d)
		}
		edits = append(edits, e)
	}
	// A new link is noticed only where it stays, in a folder that has been looked in.
	if i := slices.IndexFunc(edits, func(e hostEdit) bool { return e.kind == "link" }); i >= 0 {
		if edits = edits[i : i+1]; !w.resolves(path.Dir(edits[0].other)) {
			return nil
		}
	}
	if len(w.paths) > crowded {
		return nil
	}
	return edits
}

func (edits hostEdits) GoString() string { return fmt.Sprintf("the host does %+v", []hostEdit(edits)) }

func (edits hostEdits) take(w *world) {
	// Looking first fills the kernel's caches, so that whatever is not dropped stays wrong.
	if stale := w.stale(); stale != "" {
		w.t.Fatalf("before the host's edit, %s", stale)
	}
	for _, e := range edits {
		if w.hostMay(e) {
			e.take(w)
		}
	}
	if !testbed.Eventually(func() bool { return w.stale() == "" }) {
		w.t.Fatalf("after the host's edit, %s", w.stale())
	}
	w.ledger.restart(w)
}

// hostMay keeps the host from following symlinks, and away from open files, whose handles the model would lose track of.
func (w *world) hostMay(e hostEdit) bool {
	kind := w.state.Tree[e.name].Kind
	switch {
	case e.kind == "chmod" && kind == reference.Symlink, e.kind == "remove" && kind == reference.Absent:
		return false
	case slices.Contains([]string{"write", "save", "link"}, e.kind) && kind != reference.File && kind != reference.Absent:
		return false
	}
	return !slices.ContainsFunc([]string{e.name, e.other}, func(name string) bool {
		return w.state.Tree[path.Dir(name)].Kind != reference.Folder || slices.ContainsFunc(w.paths, func(p string) bool {
			return strings.HasPrefix(p+"/", name+"/") && w.isOpen(w.state.Tree[p].Inode)
		})
	})
}

func (e hostEdit) take(w *world) {
	wasShown := w.state.Tree[e.name].Kind == reference.File && w.resolves(e.name)
	for _, root := range []string{w.sandbox.Root, w.roots[onTwin]} {
		if hostKinds[e.kind](e, root+"/"+e.name, root+"/"+e.other) == nil {
			w.tally.seen["the host: "+e.kind]++
		}
	}
	for inode := range w.state.Scratch {
		w.state.DoubtScratch(inode, "the host may have moved a scratch file")
	}
	w.refresh()
	// An open does not wait for the news.
	if (e.kind == "write" || e.kind == "save") && wasShown {
		if got, err := os.ReadFile(w.path(onMount, e.name)); err == nil && string(got) != e.data {
			w.t.Fatalf("the host wrote %q to %s, and the mount gave %q", e.data, e.name, got)
		}
	}
}

func (w *world) resolves(name string) bool {
	_, err := w.model.Resolve(w.state.Tree, name, false)
	return err == nil
}

// stale names something that the mount shows otherwise than the backing tree has it.
func (w *world) stale() string {
	for _, dir := range w.paths {
		if w.state.Tree[dir].Kind != reference.Folder || !w.resolves(dir) {
			continue
		}
		var listed []string
		entries, listErr := os.ReadDir(w.path(onMount, dir))
		for _, entry := range entries {
			listed = append(listed, entry.Name())
		}
		for _, base := range append([]string{"."}, names...) {
			name := path.Join(dir, base)
			if !w.resolves(name) {
				continue
			}
			if got, want := attributes(w.path(onMount, name)), attributes(w.sandbox.Root+"/"+name); got != want {
				return fmt.Sprintf("the mount shows %s as %s, and it is %s", name, got, want)
			}
			exists, isListed := w.state.Tree[name].Kind != reference.Absent, slices.Contains(listed, base)
			if base != "." && listErr == nil && isListed != (exists && w.shows(name)) {
				return fmt.Sprintf("the listing of %s is %q, which is wrong about %s", dir, listed, base)
			}
		}
	}
	return ""
}

func attributes(name string) string {
	var st unix.Stat_t
	err := unix.Lstat(name, &st)
	target, _ := os.Readlink(name)
	return fmt.Sprint(describe(&st), st.Ino, st.Mtim, st.Ctim, target, err)
}
