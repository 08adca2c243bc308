package gate

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Open opens a regular file that was looked up.
func (g *Gate) Open(c vfs.Caller, o vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	if err := g.checkDescriptors(); err != nil {
		return nil, vfs.Attr{}, err
	}
	wanted := accessOf(flags)
	if g.judge().pipeline.InspectsIO() {
		g.saves.await(o.FileID)
	}
	var approved []string
	req := request{caller: c, op: "open", flags: wanted.flags(), approved: &approved}
	if err := g.admit(req, func(j *Judge) ruling { return j.open(o.Path, wanted) }); err != nil {
		return nil, vfs.Attr{}, err
	}
	// An appender may clear O_APPEND later, so it matters now whether it could have edited.
	granted := wanted
	granted.edit = wanted.edit || wanted.append && g.enforced().allows(o.Path, groups.Edit, false)
	if j := g.enforced(); granted.edit && !wanted.edit && wanted.read {
		// Its first edit may be through a mapping, which passthrough would hide.
		granted.edit = j.reviewed(j.check(o.Path, groups.Edit, false)).Verdict == policy.Allow
	}
	file, attr, err := g.openObject(o, granted, flags)
	if err != nil {
		return nil, attr, err
	}
	var change *history.Change
	if granted.edit || granted.append {
		// Not at the first write, which the server may never see.
		change = g.prepared(g.options.History.Writing, o, file)
		if err := g.kept(req, o.Path, groups.Edit, change); err != nil {
			file.Close()
			return nil, attr, err
		}
	}
	h := g.newHandle(file, heldName{o.Path, o.Gone}, &attr, granted)
	h.approved = approved
	h.mustSeeWrites = change != nil && attr.Size > 0 && flags&syscall.O_TRUNC == 0 && !g.mappable.has(attr.FileID)
	h.openedBy(c, &attr, nil)
	h.startHistory(change, o.Path, flags)
	h.editUnjudged.Store(!wanted.edit && (g.options.AuditOnly || g.judge().pipeline.Reviews()))
	if !o.Gone && (granted.edit || granted.append) {
		g.changed(o.Path, true, true)
	}
	if flags&syscall.O_TRUNC != 0 {
		if attr, err = h.truncate(c, 0, true); err != nil {
			h.Close()
			return nil, attr, err
		}
	}
	return h, attr, nil
}

// backingFlags lets the backing descriptor do no more than the handle may. With
// O_APPEND there, the kernel itself holds an append-only handle to the file's end.
func backingFlags(flags int, granted access) int {
	if !granted.edit {
		return flags
	}
	if flags&syscall.O_ACCMODE == syscall.O_RDONLY && flags&syscall.O_TRUNC != 0 {
		flags |= syscall.O_RDWR
	}
	return flags &^ syscall.O_APPEND
}

func (g *Gate) openObject(o vfs.NodeRef, granted access, flags int) (file tree.File, attr vfs.Attr, err error) {
	flags = backingFlags(flags, granted)
	if !o.Gone {
		if file, err = g.tree.OpenFile(o.Path, flags); err == nil {
			if attr, err = file.Stat(); err == nil && o.Is(&attr) {
				return file, attr, nil
			}
			file.Close()
		} else if now, statErr := g.tree.Stat(o.Path); statErr == nil && o.Is(&now) || statErr != nil && !vanished(statErr) {
			return file, attr, err
		}
		// The name leads elsewhere now. Have it looked up again, even if the old file is still open.
		return file, attr, syscall.ESTALE
	}
	// It lost its name just now, or is being opened through /proc/PID/fd.
	reopen := func(f tree.File) (err error) {
		if attr, err = f.Stat(); err == nil {
			file, err = f.Reopen(flags)
		}
		return err
	}
	if err = g.reach(o, granted.within, reopen); err == syscall.ESTALE && granted == (access{read: true}) {
		// It has another name, which may protect it. A reader that was just too late gains nothing by that.
		if h := g.handles.borrowOrphan(o); h != nil {
			defer h.release()
			err = reopen(h.File)
		}
	}
	return file, attr, err
}

func (a access) flags() audit.Flags {
	return audit.Reads.If(a.read) | audit.Edits.If(a.edit) | audit.Appends.If(a.append)
}

func (a access) within(held access) bool {
	return (!a.read || held.read) && (!a.edit || held.edit) && (!a.append || held.append || held.edit)
}

// Create makes a regular file and opens it.
func (g *Gate) Create(c vfs.Caller, at vfs.ChildRef, flags int, n vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if err := g.checkDescriptors(); err != nil {
		return nil, vfs.Attr{}, err
	}
	dir, name, err := g.tree.FolderOf(at)
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	defer dir.Close()
	path := at.Path
	granted := accessOf(flags &^ syscall.O_TRUNC)
	rule := func(j *Judge) ruling {
		if raisingBits(n.Mode) != 0 {
			return never(path, groups.Create, noSetuid)
		}
		return j.create(path, granted)
	}
	r := rule(g.judge())
	if !r.Allowed() && g.exists(path) {
		return nil, vfs.Attr{}, taken(flags)
	}
	req := request{caller: c, op: "create", flags: granted.flags() | audit.Exclusive.If(flags&syscall.O_EXCL != 0)}
	if err := g.settle(req, r, rule); err != nil {
		return nil, vfs.Attr{}, err
	}
	mayWrite := !granted.append || g.enforced().allows(path, groups.Create, false)
	granted.edit = granted.edit || granted.append && mayWrite && g.enforced().allows(path, groups.Edit, false)
	g.names.RLock()
	defer g.names.RUnlock()
	change := g.options.History.Creating(path)
	if err := g.kept(req, path, groups.Create, change); err != nil {
		return nil, vfs.Attr{}, err
	}
	made, err := writer.Folder(dir).Create(name, backingFlags(flags&^syscall.O_TRUNC, granted), n, g.ownerFor(c))
	if err == syscall.EEXIST {
		err = taken(flags)
	}
	if err != nil {
		change.Made(false)
		return nil, vfs.Attr{}, err
	}
	file := made.ReadOnly()
	attr, err := file.Stat()
	if err != nil {
		file.Close()
		change.Made(true)
		return nil, attr, err
	}
	change.Opened(file, &attr)
	h := g.newHandle(file, heldName{path: path}, &attr, granted)
	h.openedBy(c, &attr, &creation{flags&syscall.O_EXCL != 0})
	h.startHistory(change, path, flags)
	g.changed(path, false, true)
	if mayWrite {
		// SQLite creates its journals without O_EXCL, and one that it cannot delete leaves the database unusable.
		h.scratch = g.scratch.add(attr.FileID, path, g.creator(c), flags&syscall.O_EXCL != 0 || vfs.IsJournal(path))
	}
	return h, attr, nil
}

func (g *Gate) exists(path string) bool {
	attr, err := g.tree.Stat(path)
	return err == nil && g.enforced().allows(path, groups.Stat, attr.IsDir())
}

// taken is the answer to creating a file that the host made after the kernel
// found the name free. ESTALE has it look again, and open the file as one that exists.
func taken(flags int) error {
	if flags&syscall.O_EXCL != 0 {
		return syscall.EEXIST
	}
	return syscall.ESTALE
}
