package placeholder

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Create makes a regular file and opens it.
func (b *Backend) Create(c vfs.Caller, at vfs.ChildRef, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if b.becomesPlaceholder(c, at) {
		spec.Mode |= syscall.S_IFREG
		attr, err := b.addPlaceholder(c, at, spec)
		if err != nil {
			return nil, attr, err
		}
		return &placeholderFile{backend: b, attr: attr, flags: flags}, attr, nil
	}
	return b.createReal(c, at, flags, spec)
}

// createReal is Create through the enforcer. The file replaces any placeholder of that name.
func (b *Backend) createReal(c vfs.Caller, at vfs.ChildRef, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	op := groups.Create
	if flags&syscall.O_APPEND != 0 {
		op = groups.CreateAppend
	}
	if err := b.materializeParent(c, authz.Create, at, op); err != nil {
		return nil, vfs.Attr{}, err
	}
	file, attr, err := b.FS.Create(c, b.table.hostChild(at), flags, spec)
	if err != nil {
		return nil, attr, err
	}
	return file, b.adoptReal(at, attr), nil
}

// Make creates a folder, a symlink, or what mknod does.
func (b *Backend) Make(c vfs.Caller, at vfs.ChildRef, spec vfs.CreateSpec) (vfs.Attr, error) {
	if spec.Mode&syscall.S_IFMT == syscall.S_IFDIR && b.becomesPlaceholder(c, at) {
		return b.addPlaceholder(c, at, spec)
	}
	return b.makeReal(c, at, spec)
}

// makeReal is Make through the enforcer. The file replaces any placeholder of that name.
func (b *Backend) makeReal(c vfs.Caller, at vfs.ChildRef, spec vfs.CreateSpec) (vfs.Attr, error) {
	kind := authz.Mknod
	op := groups.Create
	switch spec.Mode & syscall.S_IFMT {
	case syscall.S_IFDIR:
		kind = authz.Mkdir
		op = groups.Mkdir
	case syscall.S_IFLNK:
		kind = authz.Symlink
	}
	if err := b.materializeParent(c, kind, at, op); err != nil {
		return vfs.Attr{}, err
	}
	attr, err := b.FS.Make(c, b.table.hostChild(at), spec)
	if err != nil {
		return attr, err
	}
	return b.adoptReal(at, attr), nil
}

// adoptReal lets a file that the enforcer has just created replace any placeholder of its name. It returns the attributes for the kernel.
func (b *Backend) adoptReal(at vfs.ChildRef, attr vfs.Attr) vfs.Attr {
	if _, found := b.table.findByName(at); found {
		b.table.replace(at, attr)
	}
	return b.table.kernelAttr(attr)
}

// becomesPlaceholder reports whether what c is creating is to be a placeholder. The kernel has found the name free,
// but the host may have created it since. In that case the result is false, and the enforcer deals with the conflict.
func (b *Backend) becomesPlaceholder(c vfs.Caller, at vfs.ChildRef) bool {
	if !b.Enforcer().MakesPlaceholder(c, at.Path) {
		return false
	}
	_, err := b.Peek(at)
	return err == syscall.ENOENT || err == vfs.ErrHidden
}

func (b *Backend) addPlaceholder(c vfs.Caller, at vfs.ChildRef, spec vfs.CreateSpec) (vfs.Attr, error) {
	mode := spec.Mode & (syscall.S_IFMT | 0o777) &^ spec.Umask
	attr, added := b.table.add(at, mode, c.Owner)
	if !added {
		reason := fmt.Sprintf("a session can have only %d empty mount points; remove some", maxPlaceholders)
		return attr, b.Enforcer().Refuse(c, authz.Create, authz.HardDeny(at.Path, groups.Create, syscall.ENOSPC, reason))
	}
	return attr, nil
}

// materializeParent materializes at's directory if that is a placeholder. It first refuses the operation
// if the policy denies all of ops on at, so that a refusal leaves no directory on the host.
func (b *Backend) materializeParent(c vfs.Caller, kind authz.Kind, at vfs.ChildRef, ops ...groups.Op) error {
	if !b.needsRealParent(at) {
		return nil
	}
	if err := b.refuseIfDenied(c, kind, at.Path, ops...); err != nil {
		return err
	}
	return b.materialize(c, at.Folder)
}

// refuseIfDenied refuses an operation ahead of time if the policy denies all of ops on path.
// A nil result allows nothing: the operation itself must still be authorized.
func (b *Backend) refuseIfDenied(c vfs.Caller, kind authz.Kind, path string, ops ...groups.Op) error {
	var d authz.Decision
	for _, op := range ops {
		isDir := op == groups.Mkdir
		d = b.Enforcer().Binding().Check(path, op, isDir)
		if d.Verdict != policy.Deny {
			return nil
		}
	}
	return b.Enforcer().Refuse(c, kind, d)
}

// materialize creates the real file or directory for a placeholder, as an operation by c. It does nothing if id is not a placeholder's.
func (b *Backend) materialize(c vfs.Caller, id vfs.FileID) error {
	p, found := b.table.findByID(id)
	if !found {
		return nil
	}
	_, err := b.makeReal(c, p.name, vfs.CreateSpec{Mode: p.attr.Mode})
	if err == syscall.EEXIST {
		// Another process or the host created it first. Peek lets that file replace the placeholder.
		_, err = b.Peek(p.name)
	}
	if err == nil {
		b.invalidateListing(p.name)
	}
	return err
}

// invalidateListing tells the kernel that a placeholder's name is now in its folder's listing.
func (b *Backend) invalidateListing(at vfs.ChildRef) {
	dir, _ := vfs.Split(at.Path)
	b.listingChanged(dir)
}

// Link makes a hard link. A placeholder cannot have one.
func (b *Backend) Link(c vfs.Caller, o vfs.NodeRef, to vfs.ChildRef) (vfs.Attr, error) {
	if b.table.has(o.FileID) {
		return vfs.Attr{}, syscall.EXDEV
	}
	if err := b.materializeParent(c, authz.Link, to, groups.Link); err != nil {
		return vfs.Attr{}, err
	}
	attr, err := b.FS.Link(c, b.table.hostNode(o), b.table.hostChild(to))
	return b.table.kernelAttr(attr), err
}

// Remove is rmdir or unlink. The placeholders in a folder are removed with it, because no listing shows them.
func (b *Backend) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error) {
	if p, found := b.table.findByName(at); found {
		b.table.removeAll(at.Path)
		p.attr.Nlink = 0
		return vfs.Unlinked{Attr: p.attr}, nil
	}
	unlinked, err := b.FS.Remove(c, b.table.hostChild(at), isDir)
	if err == nil && isDir {
		b.table.removeAll(at.Path)
	}
	unlinked.Attr = b.table.kernelAttr(unlinked.Attr)
	return unlinked, err
}

// Rename is renameat2. A real file may replace a placeholder, but a placeholder cannot move: on EXDEV, mv copies it.
func (b *Backend) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error) {
	b.renameMu.RLock()
	defer b.renameMu.RUnlock()
	isExchange := flags&unix.RENAME_EXCHANGE != 0
	_, fromPlaceholder := b.table.findByName(from)
	_, toPlaceholder := b.table.findByName(to)
	if fromPlaceholder || toPlaceholder && isExchange {
		return vfs.Renamed{}, syscall.EXDEV
	}
	if err := b.materializeParent(c, authz.Rename, to, groups.MoveIn, groups.Create); err != nil {
		return vfs.Renamed{}, err
	}
	renamed, err := b.FS.Rename(c, b.table.hostChild(from), b.table.hostChild(to), flags)
	if err != nil {
		return renamed, err
	}
	if !isExchange {
		b.table.removeAll(to.Path)
	}
	b.table.swap(from.Path, to.Path)
	if renamed.Replaced != nil {
		renamed.Replaced.Attr = b.table.kernelAttr(renamed.Replaced.Attr)
	}
	return renamed, nil
}
