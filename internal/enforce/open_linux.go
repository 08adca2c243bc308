package enforce

import (
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Opener opens the backing file of a node, with open flags that allow no more than granted.
type Opener func(granted authz.Access, flags int) (tree.File, vfs.Attr, error)

// Open opens a regular file with the flags that the permit was asked for.
func (p Permit) Open(node vfs.NodeRef, flags int, open Opener) (*File, vfs.Attr, error) {
	if !p.covers(node.Path, authz.Open) || authz.AccessOf(flags) != p.op.Access {
		return nil, vfs.Attr{}, errNoPermit
	}
	e := p.enforcer
	granted := e.Binding().Grant(p.op)
	backing, attr, err := open(granted, backingFlags(flags, granted))
	if err != nil {
		return nil, attr, err
	}
	f := p.newFile(backing, nameOf(node), &attr, granted)
	f.provisional = e.provisional.beginUse(f.id, node.Path)
	if !granted.Writes() {
		return f, attr, nil
	}
	// History is kept now, since the server may never see the first write.
	change := e.beginHistory(e.options.History.Writing, nameOf(node), backing)
	if err := e.requireHistory(p.caller, authz.Open, node.Path, groups.Edit, change); err != nil {
		e.endProvisionalUse(f.provisional)
		backing.Close()
		return nil, attr, err
	}
	truncates := flags&syscall.O_TRUNC != 0
	f.mustSeeWrites = change != nil && attr.Size > 0 && !truncates && !e.passthrough.mayBeMapped(attr.FileID)
	f.isEditUnchecked.Store(!p.op.Access.Edit && e.checksFirstEdit())
	f.followWrites(change, flags)
	f.joinTxn()
	if !node.Gone {
		e.noteChange(node.Path, present, present)
	}
	if !truncates {
		return f, attr, nil
	}
	if attr, err = f.truncate(p.caller, write{kind: authz.Truncate, isPartOfOpen: true}); err != nil {
		f.End()
		f.Release()
		return nil, attr, err
	}
	return f, attr, nil
}

// Create makes a regular file and opens it, with the flags that the permit was asked for.
func (p Permit) Create(at Entry, flags int, spec vfs.CreateSpec) (*File, vfs.Attr, error) {
	flags &^= syscall.O_TRUNC
	if !p.covers(at.path, authz.Create) || authz.AccessOf(flags) != p.op.Access || spec.Mode != p.op.Mode {
		return nil, vfs.Attr{}, errNoPermit
	}
	f, attr, err := p.create(at, flags, spec)
	if err != nil {
		return nil, attr, err
	}
	// An appender may have been granted edits by the binding part of the policy alone.
	f.isEditUnchecked.Store(f.access != p.enforcer.Authorizer().Grant(p.op))
	f.beginCreationTxn(&attr, p.op)
	f.registerTemp(p.op)
	if p.op.Purpose != vfs.ToReplace {
		p.enforcer.noteMade(at.path)
	}
	if p.isProvisional {
		f.provisional = p.enforcer.provisional.add(f.id, at.path, f.opener)
	}
	p.enforcer.noteChange(at.path, absent, present)
	return f, attr, nil
}

func (p Permit) create(at Entry, flags int, spec vfs.CreateSpec) (*File, vfs.Attr, error) {
	e := p.enforcer
	granted := e.Binding().Grant(p.op)
	e.names.RLock()
	defer e.names.RUnlock()
	change := p.history().Creating(at.path)
	if err := e.requireHistory(p.caller, authz.Create, at.path, groups.Create, change); err != nil {
		return nil, vfs.Attr{}, err
	}
	created, err := e.writer.Folder(at.dir).Create(at.name, backingFlags(flags, granted), spec, e.ownerFor(p.caller))
	if err == syscall.EEXIST {
		err = authz.ExistsErrno(p.op)
	}
	if err != nil {
		change.Made(false)
		return nil, vfs.Attr{}, err
	}
	backing := created.ReadOnly()
	attr, err := backing.Stat()
	if err != nil {
		backing.Close()
		change.Made(true)
		return nil, attr, err
	}
	change.Opened(backing, &attr)
	f := p.newFile(backing, Name{Path: at.path}, &attr, granted)
	f.followWrites(change, flags)
	return f, attr, nil
}

// truncate is truncate(2), which is a write transaction of its own through a file that is open just as long.
func (p Permit) truncate(node vfs.NodeRef, ref tree.File, size int64) error {
	backing, err := ref.Reopen(syscall.O_WRONLY)
	if err != nil {
		return err
	}
	defer backing.Close()
	attr, err := backing.Stat()
	if err != nil {
		return err
	}
	f := p.newFile(backing, nameOf(node), &attr, authz.Access{Edit: true})
	_, err = f.Truncate(p.caller, size)
	if refusal := f.leaveTxn(); err == nil {
		err = refusal
	}
	return err
}

func (p Permit) newFile(backing tree.File, name Name, attr *vfs.Attr, granted authz.Access) *File {
	f := p.enforcer.newFile(backing, name, attr)
	f.access = granted
	f.opener = p.caller
	f.opener.Purpose = 0
	f.approved = p.approved
	return f
}

// followWrites ends the change that has opened the file, and has history follow its writes.
func (f *File) followWrites(change *history.Change, flags int) {
	f.history = change.KeepOpen()
	f.mayBeReflog = flags&syscall.O_APPEND != 0 && strings.HasSuffix(f.Name().Path, "logs/HEAD")
}

// backingFlags lets the backing descriptor do no more than is granted. With O_APPEND
// there, the kernel itself holds an append-only file to its end.
func backingFlags(flags int, granted authz.Access) int {
	if !granted.Edit {
		return flags
	}
	if flags&syscall.O_ACCMODE == syscall.O_RDONLY && flags&syscall.O_TRUNC != 0 {
		flags |= syscall.O_RDWR
	}
	return flags &^ syscall.O_APPEND
}
