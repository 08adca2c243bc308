package authz

import (
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const noSetID = "setuid and setgid bits cannot be set in a sandbox"

// Authorizer decides operations on one tree by one policy. It is never modified, and so is safe for concurrent use.
type Authorizer struct {
	Pipeline *guard.Pipeline
	Tree     *tree.Tree
	// Copies, if not nil, are served in place of some of Tree's paths.
	Copies Copies
	// IsOverCopies says that Tree is itself a tree of such copies.
	IsOverCopies bool
	// IsPublic, if not nil, reports the paths that the default list of credentials does not cover. See [policy.Check].
	IsPublic    func(path string) bool
	Disposables Disposables
	// IsExhaustive has every guard hear of an operation, even after one has denied it.
	IsExhaustive bool
}

// Decide gives the verdict on op.
func (a *Authorizer) Decide(op *Op) Decision {
	d := a.runGuards(op, a.DecideByPath(op))
	if d.Allowed() && d.isOwnTempDelete {
		// No rule allows this delete. It is recorded under the right that covers it.
		d.Op = groups.Create
	}
	return d
}

// DecideByPath is Decide without the guards that look past an operation's paths.
func (a *Authorizer) DecideByPath(op *Op) Decision {
	if op.Purpose != 0 {
		return a.decideStep(*op)
	}
	switch op.Kind {
	case Lookup:
		return a.Check(op.Path, groups.Stat, op.IsDir)
	case ReadDir:
		return a.CheckDir(op.Path, groups.List).WithoutAsk()
	case Open:
		return a.open(op.Path, op.Access)
	case Create:
		return a.create(op)
	case Mkdir:
		return a.make(op.Path, syscall.S_IFDIR)
	case Symlink:
		return a.make(op.Path, syscall.S_IFLNK)
	case Mknod:
		return a.make(op.Path, op.Mode&syscall.S_IFMT)
	case Link:
		return a.hardLink(&op.Moves[0])
	case Unlink, Rmdir:
		return a.remove(op)
	case Rename:
		return a.rename(op)
	case Chmod, Chown, Utimes, SetXattr, RemoveXattr, Truncate:
		return a.changeMetadata(op)
	case Write, Fallocate, CopyInto:
		return a.CheckFile(op.Path, groups.Edit)
	case GetXattr:
		return a.Check(op.Path, groups.Read, op.IsDir)
	case CopyFrom:
		return a.CheckFile(op.Path, groups.Copy)
	}
	return HardDeny(op.Path, groups.Edit, syscall.EPERM, "the sandbox does not know this operation")
}

// Check puts one check to the rules.
func (a *Authorizer) Check(path string, op groups.Op, isDir bool) Decision {
	c := policy.Check{Path: path, Op: op, Dir: isDir}
	d := Decision{Check: c, Decision: a.decideCheck(c)}
	if d.Allowed() || d.Hidden || op == groups.Stat {
		return d
	}
	// A hidden path must look absent, even if another guard has refused it first.
	if stat := a.Pipeline.Decide(policy.Check{Path: path, Op: groups.Stat, Dir: isDir}); stat.Hidden {
		d.Decision = stat
	}
	return d
}

func (a *Authorizer) decideCheck(c policy.Check) policy.Decision {
	d := a.Pipeline.Decide(c)
	if d.RuleID == guard.CredentialsID && (a.IsOverCopies || a.IsPublic != nil && a.IsPublic(c.Path)) {
		c.IsPublic = true
		d = a.Pipeline.Decide(c)
	}
	if strings.HasPrefix(d.RuleID, policy.NoDeletePrefix) && a.Disposables.has(c) {
		c.IsDisposable = true
		d = a.Pipeline.Decide(c)
	}
	return d
}

// CheckFile is Check for anything but a directory.
func (a *Authorizer) CheckFile(path string, op groups.Op) Decision { return a.Check(path, op, false) }

// CheckDir is Check for a directory.
func (a *Authorizer) CheckDir(path string, op groups.Op) Decision { return a.Check(path, op, true) }

// Verdict is Check without the grounds.
func (a *Authorizer) Verdict(path string, op groups.Op, isDir bool) policy.Verdict {
	return a.decideCheck(policy.Check{Path: path, Op: op, Dir: isDir}).Verdict
}

// FileVerdict is Verdict for anything but a directory.
func (a *Authorizer) FileVerdict(path string, op groups.Op) policy.Verdict {
	return a.Verdict(path, op, false)
}

// Allows reports whether a check is allowed without asking.
func (a *Authorizer) Allows(path string, op groups.Op, isDir bool) bool {
	return a.Verdict(path, op, isDir) == policy.Allow
}

// AllowsFile is Allows for anything but a directory.
func (a *Authorizer) AllowsFile(path string, op groups.Op) bool { return a.Allows(path, op, false) }

// IsListed reports whether path appears in its directory's listing. Listing never asks.
func (a *Authorizer) IsListed(path string, isDir bool) bool {
	return a.Verdict(path, groups.List, isDir) != policy.Deny
}

// IsVisible reports whether something is at path, and is not hidden.
func (a *Authorizer) IsVisible(path string) bool {
	attr, err := a.Tree.Stat(path)
	return err == nil && a.Allows(path, groups.Stat, attr.IsDir())
}

func (a *Authorizer) open(path string, access Access) Decision {
	if !access.Writes() {
		return a.CheckFile(path, groups.Read)
	}
	write := groups.Append
	if access.Edit {
		write = groups.Edit
	}
	return a.withRead(a.CheckFile(path, write), access)
}

func (a *Authorizer) withRead(write Decision, access Access) Decision {
	if !access.Read {
		return write
	}
	return write.And(a.CheckFile(write.Path, groups.Read))
}

func (a *Authorizer) create(op *Op) Decision {
	write := groups.Create
	if op.Access.Append {
		write = groups.CreateAppend
	}
	d := a.withRead(a.CheckFile(op.Path, write), op.Access)
	if vfs.SetIDBits(op.Mode) != 0 {
		d = HardDeny(op.Path, groups.Create, syscall.EPERM, noSetID)
	}
	if !d.Allowed() && a.IsVisible(op.Path) {
		d.Errno = ExistsErrno(op)
	}
	return d
}

// ExistsErrno answers the creation of a file that the host made after the kernel found the name free.
// ESTALE has the kernel look again, and open the file as one that exists.
func ExistsErrno(create *Op) syscall.Errno {
	if create.IsExclusive {
		return syscall.EEXIST
	}
	return syscall.ESTALE
}

// make decides a new name that is not made by opening it.
func (a *Authorizer) make(path string, fileType uint32) Decision {
	switch {
	case fileType == syscall.S_IFDIR:
		return a.CheckDir(path, groups.Mkdir)
	case fileType == syscall.S_IFCHR || fileType == syscall.S_IFBLK:
		return HardDeny(path, groups.Link, syscall.EPERM, "device nodes cannot be created in a sandbox")
	}
	d := a.CheckFile(path, groups.Link).And(a.CheckFile(path, groups.Create))
	if fileType == syscall.S_IFLNK && d.Verdict != policy.Deny {
		d = d.And(a.symlinkAt(path, groups.Link))
	}
	d.NoAlternative = true
	return d
}

// symlinkAt refuses a symlink that would lead a protected name somewhere unprotected.
func (a *Authorizer) symlinkAt(path string, op groups.Op) Decision {
	d := Allow(path, op)
	protection, isProtected := a.Pipeline.ProtectsThrough(path)
	if !isProtected {
		return d
	}
	d.Decision = protection
	d.Errno = syscall.EACCES
	return d.Deny("a symlink here would redirect a protected path")
}

func (a *Authorizer) hardLink(m *Move) Decision {
	d := a.make(m.To, m.File.Kind())
	if d.Verdict == policy.Deny {
		return d
	}
	for _, op := range []groups.Op{groups.Read, groups.Inspect, groups.List, groups.Grep, groups.Edit, groups.Append} {
		oldName := a.CheckFile(m.From, op)
		newName := a.CheckFile(m.To, op)
		if oldName.Verdict != newName.Verdict {
			return oldName.And(newName).Deny("the two names would not be treated alike").withCheck(m.To, groups.Link)
		}
	}
	edit := a.CheckFile(m.From, groups.Edit)
	oldMobility := min(a.FileVerdict(m.From, groups.Move), a.FileVerdict(m.From, groups.MoveIn))
	if !edit.Allowed() && a.FileVerdict(m.To, groups.Move) > oldMobility {
		return edit.Deny("the new name could be moved away and written through").withCheck(m.To, groups.Link)
	}
	return d
}

// remove lets a caller delete its own temp file, as tools do that save through one.
func (a *Authorizer) remove(op *Op) Decision {
	d := a.Check(op.Path, groups.Delete, op.Kind == Rmdir)
	if !d.Allowed() && op.tempState() == OwnExclusiveTemp {
		d = Allow(op.Path, groups.Delete)
		d.isOwnTempDelete = true
	}
	return d
}

func (a *Authorizer) changeMetadata(op *Op) Decision {
	changesXattr := op.Kind == SetXattr || op.Kind == RemoveXattr
	switch {
	case changesXattr && !vfs.IsChangeableXattr(op.Xattr):
		// cp -a, tar and mv go on after EOPNOTSUPP.
		return HardDeny(op.Path, groups.Edit, syscall.EOPNOTSUPP, "only user.* attributes and ACLs can be changed in a sandbox")
	case !op.IsDir && vfs.SetIDBits(op.Mode) != 0:
		return HardDeny(op.Path, groups.Edit, syscall.EPERM, noSetID)
	case op.Kind != Truncate && op.tempState() != NotTemp:
		d := a.CheckFile(op.Path, groups.Create)
		d.IsPartOfCreate = true
		if d.Allowed() || !a.AllowsFile(op.Path, groups.Edit) {
			return d
		}
	}
	return a.Check(op.Path, groups.Edit, op.IsDir)
}

// Grant gives the rights of a file that op, an open or a create, has been allowed to open.
// An appender can clear O_APPEND later, so it is settled now whether it may edit.
func (a *Authorizer) Grant(op *Op) Access {
	granted := op.Access
	if granted.Edit || !granted.Append {
		return granted
	}
	edit := a.CheckFile(op.Path, groups.Edit)
	switch {
	case op.Kind == Create:
		granted.Edit = edit.Allowed() && a.AllowsFile(op.Path, groups.Create)
	case granted.Read:
		// Its first edit may be through a mapping, which passthrough would hide, so the guards are asked now.
		edit = a.WithGuards(edit)
		granted.Edit = edit.Allowed()
	default:
		granted.Edit = edit.Allowed()
	}
	return granted
}
