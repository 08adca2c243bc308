package gate

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// takeBack leaves the tree as it was before a save, and gives the words for that. It needs the save's mu.
func (h *handle) takeBack(s *save) string {
	h.refused = true
	said := "; the file is as it was"
	file, err := writer.File(h.File).OpenAsOwnerToWrite()
	if err == nil {
		err = cmp.Or(s.before.putBack(file), file.Close())
		_ = writer.File(h.File).SetTimes(nil, &s.before.attr.Mtime) // only its owner may
	}
	if s.made && err == nil {
		if err = h.unmake(s.former); s.former == nil {
			said = "; the new file has been removed"
		}
	}
	if s.end(); err != nil {
		return "; the earlier content could not be put back (" + cause(err) + "), so ask a person to run sandboxfs undo"
	}
	return said
}

// unmake removes the file that the handle created, and puts back the one that it replaced. That is
// a new file, since this handle may have rights that the earlier content would not have given it.
func (h *handle) unmake(before *former) error {
	g := h.gate
	g.names.Lock()
	defer g.names.Unlock()
	path := g.handles.pathOf(h)
	return g.tree.InParent(path, func(dir *tree.Folder, name string) error {
		attr, err := dir.Stat(name)
		if err != nil || attr.FileID != h.id {
			return nil // it has gone already
		}
		change := g.options.History.Removing(history.Removal{Path: path, Attr: &attr, InUse: true})
		err = writer.Folder(dir).Remove(name, false)
		change.Done(err == nil)
		g.scratch.drop(h.id)
		g.changed(path, true, false)
		if err != nil || before == nil || before.path != path {
			return err
		}
		change = g.options.History.Creating(path)
		err = before.recreate(dir, name)
		change.Made(err != syscall.EEXIST)
		g.changed(path, false, true)
		return err
	})
}

// prepared readies history for a change of f, which unmake may have taken from its name since it was opened.
// History would take it for a file that had been there from the start, and undo would bring it back.
func (g *Gate) prepared(prepare func(string, tree.File) *history.Change, o vfs.NodeRef, f tree.File) *history.Change {
	if g.judge().pipeline.InspectsIO() {
		g.names.RLock()
		defer g.names.RUnlock()
		if attr, err := f.Stat(); err == nil && attr.Nlink == 0 {
			o.Gone = true
		}
	}
	return prepare(nameOf(o), f)
}

func (f *former) recreate(dir *tree.Folder, name string) error {
	content, err := f.content()
	if err != nil {
		return err
	}
	file, err := writer.Folder(dir).Create(name, syscall.O_WRONLY, vfs.CreateSpec{Mode: syscall.S_IFREG | 0o600}, nil)
	if err != nil {
		return err
	}
	defer file.Close()
	out, _ := file.Dup()
	_, err = io.Copy(out, content)
	if file.Chown(&f.attr.UID, &f.attr.GID) != nil {
		_ = file.Chown(nil, &f.attr.GID) // as far as a user who is not root may go
	}
	names, _ := f.ref.ListXattr()
	value := make([]byte, 64<<10)
	for attribute := range strings.SplitSeq(string(names), "\x00") {
		if n, err := f.ref.GetXattr(attribute, value); err == nil && changeable(attribute) {
			_ = file.SetXattr(attribute, value[:n], 0) // the content matters more
		}
	}
	mode := f.attr.Mode &^ (syscall.S_IFMT | raisingBits(f.attr.Mode))
	return cmp.Or(err, file.Chmod(mode), file.SetTimes(&f.attr.Atime, &f.attr.Mtime), out.Close())
}

// cause leaves out the server's own paths, which are not for the agent to know.
func cause(err error) string {
	if inner := errors.Unwrap(err); inner != nil {
		return cause(inner)
	}
	return err.Error()
}
