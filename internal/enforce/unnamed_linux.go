package enforce

import (
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// CreateUnnamed is O_TMPFILE in at's directory. The rules must allow creating a file at that path, by which it is judged from then on.
// Nothing is recorded, since the tree changes only if the file is linked.
func (e *Enforcer) CreateUnnamed(c vfs.Caller, at Entry, flags int, spec vfs.CreateSpec) (*File, vfs.Attr, error) {
	op := &authz.Op{Kind: authz.Create, Path: at.path, Mode: spec.Mode, Access: authz.AccessOf(flags &^ syscall.O_APPEND)}
	// A guard that sees bytes goes by the path, which is not known yet.
	if d := e.Authorizer().DecideByPath(op); !d.Allowed() || e.Authorizer().Pipeline.InspectsIO() {
		return nil, vfs.Attr{}, syscall.EOPNOTSUPP
	}
	created, err := e.writer.Folder(at.dir).CreateUnnamed(backingFlags(flags, op.Access), spec, e.ownerFor(c))
	if err != nil {
		return nil, vfs.Attr{}, err
	}
	backing := created.ReadOnly()
	attr, err := backing.Stat()
	if err != nil {
		backing.Close()
		return nil, attr, err
	}
	f := e.newFile(backing, Name{Path: at.path, IsLost: true}, &attr)
	f.access = op.Access
	f.opener = c
	return f, attr, nil
}

// LinkUnnamed gives a file from [Enforcer.CreateUnnamed] the name that the permit may create.
func (p Permit) LinkUnnamed(f *File, at Entry) error {
	if !p.covers(at.path, authz.Create) || !f.access.IsWithin(p.op.Access) || p.isProvisional {
		return errNoPermit
	}
	e := p.enforcer
	if e.Authorizer().Pipeline.InspectsIO() {
		return syscall.EXDEV // a reload has added a guard, which has not seen the content
	}
	f.historyMu.Lock()
	defer f.historyMu.Unlock()
	if err := p.addName(at, func(dir tree.WritableFolder) error { return dir.LinkFile(f.backing, at.name) }); err != nil {
		return err
	}
	f.SetName(Name{Path: at.path})
	if f.hasEnded {
		return nil
	}
	return f.renewHistory(p.caller, authz.Write)
}
