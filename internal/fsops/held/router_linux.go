package held

import (
	"fmt"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// router sends an operation on a private file to the FS of the copies, and any other to the host's.
type router struct {
	*fsops.FS
	// private and copies are nil if no file is private.
	private *authz.Private
	copies  *fsops.FS
}

func (r *router) fsFor(path string) *fsops.FS {
	if r.private.Holds(path) {
		return r.copies
	}
	return r.FS
}

// refuse records and explains a refusal that no policy can lift, and returns errno.
func (r *router) refuse(c vfs.Caller, kind authz.Kind, path string, op groups.Op, errno syscall.Errno, reason string) error {
	return r.Enforcer().Refuse(c, kind, authz.HardDeny(path, op, errno, reason))
}

// refuseIfDenied refuses an operation ahead of time if the policy denies all of ops on path.
// A nil result allows nothing: the operation itself must still be authorized.
func (r *router) refuseIfDenied(c vfs.Caller, kind authz.Kind, path string, ops ...groups.Op) error {
	var d authz.Decision
	for _, op := range ops {
		isDir := op == groups.Mkdir
		d = r.Enforcer().Binding().Check(path, op, isDir)
		if d.Verdict != policy.Deny {
			return nil
		}
	}
	return r.Enforcer().Refuse(c, kind, d)
}

// copyRef returns the name that a private path has in the tree of copies.
// If its folder is missing there, the enforcer answers ESTALE.
func (r *router) copyRef(path string) vfs.ChildRef {
	dir, _ := vfs.Split(path)
	folder, _ := r.private.Tree.Stat(dir)
	return vfs.ChildRef{Path: path, Folder: folder.FileID}
}

// leadsToPrivate reports whether path is a folder on the way to a private file.
func (r *router) leadsToPrivate(path string) bool { return len(r.private.Beneath(path)) > 0 }

// hasCopyBeneath reports whether a private file exists beneath the folder at path.
func (r *router) hasCopyBeneath(path string) bool {
	for _, file := range r.private.Beneath(path) {
		if _, err := r.copies.Peek(r.copyRef(file)); err == nil {
			return true
		}
	}
	return false
}

// markUncached keeps the kernel from caching a private file or its absence. Parallel runs share the copies, and nothing watches them.
func markUncached(attr vfs.Attr, err error) (vfs.Attr, error) {
	attr.Volatile = true
	if err == syscall.ENOENT {
		err = vfs.ErrHidden
	}
	return attr, err
}

func (r *router) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	if r.private.Holds(at.Path) {
		return markUncached(r.copies.Lookup(c, r.copyRef(at.Path)))
	}
	return r.FS.Lookup(c, at)
}

func (r *router) Peek(at vfs.ChildRef) (vfs.Attr, error) {
	if r.private.Holds(at.Path) {
		return markUncached(r.copies.Peek(r.copyRef(at.Path)))
	}
	return r.FS.Peek(at)
}

func (r *router) Stat(o vfs.NodeRef) (vfs.Attr, error) {
	if r.private.Holds(o.Path) {
		return markUncached(r.copies.Stat(o))
	}
	return r.FS.Stat(o)
}

func (r *router) Open(c vfs.Caller, o vfs.NodeRef, flags int) (vfs.File, vfs.Attr, error) {
	if !r.private.Holds(o.Path) {
		return r.FS.Open(c, o, flags)
	}
	file, attr, err := r.copies.Open(c, o, flags)
	if err != nil {
		return nil, attr, err
	}
	attr.Volatile = true
	return &privateFile{File: file, router: r, path: o.Path}, attr, nil
}

func (r *router) Create(c vfs.Caller, at vfs.ChildRef, flags int, spec vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if !r.private.Holds(at.Path) {
		return r.FS.Create(c, at, flags, spec)
	}
	if err := r.checkNameLimit(c, at.Path); err != nil {
		return nil, vfs.Attr{}, err
	}
	file, attr, err := r.copies.Create(c, r.copyRef(at.Path), flags, spec)
	if err != nil {
		return nil, attr, err
	}
	attr.Volatile = true
	return &privateFile{File: file, router: r, path: at.Path}, attr, nil
}

// checkNameLimit refuses to create path if its directory already has maxPrivateNames entries.
func (r *router) checkNameLimit(c vfs.Caller, path string) error {
	dir, _ := vfs.Split(path)
	names, err := r.copies.Names(dir)
	if err != nil || len(names) < maxPrivateNames {
		return err
	}
	reason := fmt.Sprintf("a folder can have only %d private files and temporaries; remove some", maxPrivateNames)
	return r.refuse(c, authz.Create, path, groups.Create, syscall.ENOSPC, reason)
}

func (r *router) Make(c vfs.Caller, at vfs.ChildRef, spec vfs.CreateSpec) (vfs.Attr, error) {
	kind := spec.Mode & syscall.S_IFMT
	switch {
	case kind == syscall.S_IFLNK && r.leadsToPrivate(at.Path):
		const reason = "a symlink here would redirect a settings file of the host's"
		return vfs.Attr{}, r.refuse(c, authz.Symlink, at.Path, groups.Link, syscall.EACCES, reason)
	case !r.private.Holds(at.Path):
		return r.FS.Make(c, at, spec)
	case kind != syscall.S_IFREG:
		const reason = "the sandbox has a private copy of it, which can only be a regular file"
		return vfs.Attr{}, r.refuse(c, authz.Mknod, at.Path, groups.Create, syscall.EACCES, reason)
	}
	file, attr, err := r.Create(c, at, syscall.O_WRONLY|syscall.O_EXCL, spec)
	if err == nil {
		file.Close()
	}
	return attr, err
}

// touchesPrivate reports whether a link or a rename at path could carry content between the host and a private file's name.
// Such an operation fails with EXDEV, after which mv copies file by file.
func (r *router) touchesPrivate(path string) bool {
	return r.private.Holds(path) || r.leadsToPrivate(path)
}

func (r *router) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error) {
	switch {
	case r.private.Holds(from.Path) && r.private.Holds(to.Path):
		return r.copies.Rename(c, r.copyRef(from.Path), r.copyRef(to.Path), flags)
	case r.leadsToPrivate(from.Path):
		// If the directory may not move, refuse now. After EXDEV, mv would copy and remove part of it.
		if err := r.refuseIfDenied(c, authz.Rename, from.Path, groups.Move); err != nil {
			return vfs.Renamed{}, err
		}
		return vfs.Renamed{}, syscall.EXDEV
	case r.touchesPrivate(from.Path) || r.touchesPrivate(to.Path):
		return vfs.Renamed{}, syscall.EXDEV
	}
	return r.FS.Rename(c, from, to, flags)
}

func (r *router) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error) {
	if r.private.Holds(at.Path) {
		return r.copies.Remove(c, r.copyRef(at.Path), isDir)
	}
	return r.FS.Remove(c, at, isDir)
}

func (r *router) SetAttr(c vfs.Caller, o vfs.NodeRef, change vfs.SetAttr) (vfs.Attr, error) {
	if !r.private.Holds(o.Path) {
		return r.FS.SetAttr(c, o, change)
	}
	if change.Size != nil {
		if err := r.checkSize(c, authz.Truncate, o.Path, *change.Size); err != nil {
			return vfs.Attr{}, err
		}
	}
	if file, ok := change.Through.(*privateFile); ok {
		change.Through = file.File
	}
	return markUncached(r.copies.SetAttr(c, o, change))
}

func (r *router) checkSize(c vfs.Caller, kind authz.Kind, path string, size int64) error {
	if size <= maxPrivateSize {
		return nil
	}
	reason := fmt.Sprintf("the sandbox has a private copy of it, which can hold at most %d MiB", maxPrivateSize>>20)
	return r.refuse(c, kind, path, groups.Edit, syscall.EFBIG, reason)
}
