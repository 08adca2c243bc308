package held

import (
	"cmp"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	// maxPrivateSize bounds each private file, and maxPrivateNames the files and temporaries in one folder.
	maxPrivateSize  = 1 << 20
	maxPrivateNames = 32
	// abandonedAfter is the age at which a temporary cannot belong to a save in a parallel run.
	abandonedAfter = time.Hour
)

// OpenPrivate opens the tree of private copies at dir, and makes the folders that files need in it.
func OpenPrivate(dir string, files []string) (*authz.Private, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // nothing is written through it
	for _, file := range files {
		folder, _ := vfs.Split(file)
		if err := root.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	t, err := tree.Open(dir)
	if err != nil {
		return nil, err
	}
	private := &authz.Private{Tree: t, Files: files}
	for _, file := range files {
		folder, _ := vfs.Split(file)
		removeAbandoned(private, root, folder)
	}
	return private, nil
}

// removeAbandoned removes the temporaries that killed runs have left, which would use up maxPrivateNames.
func removeAbandoned(private *authz.Private, root *os.Root, folder string) {
	_ = private.Tree.ReadDir(folder, func(e vfs.Entry) bool {
		path := vfs.Join(folder, e.Name)
		info, err := root.Lstat(path)
		if err == nil && private.IsTemporary(path) && time.Since(info.ModTime()) > abandonedAfter {
			_ = root.Remove(path) // a parallel run may have been first
		}
		return true
	})
}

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

// refuse records and explains a refusal that no policy can lift, and gives errno.
func (r *router) refuse(c vfs.Caller, kind authz.Kind, path string, op groups.Op, errno syscall.Errno, reason string) error {
	return r.Enforcer().Refuse(c, kind, authz.HardDeny(path, op, errno, reason))
}

// refuseIfDenied refuses an operation ahead of time if the policy denies each of ops on path.
// Nil allows nothing: the operation itself is still to be authorized.
func (r *router) refuseIfDenied(c vfs.Caller, kind authz.Kind, path string, ops ...groups.Op) error {
	var d authz.Decision
	for _, op := range ops {
		d = r.Enforcer().Binding().Check(path, op, op == groups.Mkdir)
		if d.Verdict != policy.Deny {
			return nil
		}
	}
	return r.Enforcer().Refuse(c, kind, d)
}

// inCopies gives the name that a private path has in the tree of copies.
// If its folder is missing there, the enforcer answers ESTALE.
func (r *router) inCopies(path string) vfs.ChildRef {
	dir, _ := vfs.Split(path)
	folder, _ := r.private.Tree.Stat(dir)
	return vfs.ChildRef{Path: path, Folder: folder.FileID}
}

// leadsToPrivate reports whether path is a folder on the way to a private file.
func (r *router) leadsToPrivate(path string) bool { return len(r.private.Beneath(path)) > 0 }

// hasCopyBeneath reports whether a private file exists beneath the folder at path.
func (r *router) hasCopyBeneath(path string) bool {
	for _, file := range r.private.Beneath(path) {
		if _, err := r.copies.Peek(r.inCopies(file)); err == nil {
			return true
		}
	}
	return false
}

// uncached keeps the kernel from caching a private file or its absence. Parallel runs share the copies, and nothing watches them.
func uncached(attr vfs.Attr, err error) (vfs.Attr, error) {
	attr.Volatile = true
	if err == syscall.ENOENT {
		err = vfs.ErrHidden
	}
	return attr, err
}

func (r *router) Lookup(c vfs.Caller, at vfs.ChildRef) (vfs.Attr, error) {
	if r.private.Holds(at.Path) {
		return uncached(r.copies.Lookup(c, r.inCopies(at.Path)))
	}
	return r.FS.Lookup(c, at)
}

func (r *router) Peek(at vfs.ChildRef) (vfs.Attr, error) {
	if r.private.Holds(at.Path) {
		return uncached(r.copies.Peek(r.inCopies(at.Path)))
	}
	return r.FS.Peek(at)
}

func (r *router) Stat(o vfs.NodeRef) (vfs.Attr, error) {
	if r.private.Holds(o.Path) {
		return uncached(r.copies.Stat(o))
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

func (r *router) Create(c vfs.Caller, at vfs.ChildRef, flags int, n vfs.CreateSpec) (vfs.File, vfs.Attr, error) {
	if !r.private.Holds(at.Path) {
		return r.FS.Create(c, at, flags, n)
	}
	if err := r.checkRoom(c, at.Path); err != nil {
		return nil, vfs.Attr{}, err
	}
	file, attr, err := r.copies.Create(c, r.inCopies(at.Path), flags, n)
	if err != nil {
		return nil, attr, err
	}
	attr.Volatile = true
	return &privateFile{File: file, router: r, path: at.Path}, attr, nil
}

func (r *router) checkRoom(c vfs.Caller, path string) error {
	dir, _ := vfs.Split(path)
	names, err := r.copies.Names(dir)
	if err != nil || len(names) < maxPrivateNames {
		return err
	}
	reason := fmt.Sprintf("a folder can have only %d private files and temporaries; remove some", maxPrivateNames)
	return r.refuse(c, authz.Create, path, groups.Create, syscall.ENOSPC, reason)
}

func (r *router) Make(c vfs.Caller, at vfs.ChildRef, n vfs.CreateSpec) (vfs.Attr, error) {
	kind := n.Mode & syscall.S_IFMT
	switch {
	case kind == syscall.S_IFLNK && r.leadsToPrivate(at.Path):
		const reason = "a symlink here would redirect a settings file of the host's"
		return vfs.Attr{}, r.refuse(c, authz.Symlink, at.Path, groups.Link, syscall.EACCES, reason)
	case !r.private.Holds(at.Path):
		return r.FS.Make(c, at, n)
	case kind != syscall.S_IFREG:
		const reason = "the sandbox has a private copy of it, which can only be a regular file"
		return vfs.Attr{}, r.refuse(c, authz.Mknod, at.Path, groups.Create, syscall.EACCES, reason)
	}
	file, attr, err := r.Create(c, at, syscall.O_WRONLY|syscall.O_EXCL, n)
	if err == nil {
		file.Close()
	}
	return attr, err
}

// isBoundary reports whether a link or a rename at path could carry content between the host and a private file's name.
// The answer to those is EXDEV, upon which mv copies file by file.
func (r *router) isBoundary(path string) bool { return r.private.Holds(path) || r.leadsToPrivate(path) }

func (r *router) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (vfs.Renamed, error) {
	switch {
	case r.private.Holds(from.Path) && r.private.Holds(to.Path):
		return r.copies.Rename(c, r.inCopies(from.Path), r.inCopies(to.Path), flags)
	case r.leadsToPrivate(from.Path):
		// A folder that may not move is refused whole, before mv has copied and removed part of it.
		return vfs.Renamed{}, cmp.Or(r.refuseIfDenied(c, authz.Rename, from.Path, groups.Move), error(syscall.EXDEV))
	case r.isBoundary(from.Path) || r.isBoundary(to.Path):
		return vfs.Renamed{}, syscall.EXDEV
	}
	return r.FS.Rename(c, from, to, flags)
}

func (r *router) Remove(c vfs.Caller, at vfs.ChildRef, isDir bool) (vfs.Unlinked, error) {
	if r.private.Holds(at.Path) {
		return r.copies.Remove(c, r.inCopies(at.Path), isDir)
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
	return uncached(r.copies.SetAttr(c, o, change))
}

func (r *router) checkSize(c vfs.Caller, kind authz.Kind, path string, size int64) error {
	if size <= maxPrivateSize {
		return nil
	}
	reason := fmt.Sprintf("the sandbox has a private copy of it, which can hold at most %d MiB", maxPrivateSize>>20)
	return r.refuse(c, kind, path, groups.Edit, syscall.EFBIG, reason)
}

// privateFile is an open private copy. It holds the file to maxPrivateSize.
type privateFile struct {
	vfs.File
	router *router
	path   string
}

func (f *privateFile) WriteAt(c vfs.Caller, data []byte, offset int64) (int, error) {
	start := offset
	if offset == vfs.AtEnd {
		attr, err := f.Stat()
		if err != nil {
			return 0, err
		}
		start = attr.Size
	}
	if err := f.router.checkSize(c, authz.Write, f.path, start+int64(len(data))); err != nil {
		return 0, err
	}
	return f.File.WriteAt(c, data, offset)
}

// Allocate is declined, since some of its modes grow a file by more than they are asked for. posix_fallocate then writes.
func (*privateFile) Allocate(vfs.Caller, uint32, int64, int64) error { return syscall.EOPNOTSUPP }

// Passthrough would hide writes from WriteAt.
func (*privateFile) Passthrough() bool { return false }
