package authz

import (
	"fmt"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxWalk is how many entries a directory's rename may have to check. Past it the answer is EXDEV, and mv goes file by file.
const maxWalk = 10_000

// renameCheck decides one rename.
type renameCheck struct {
	*Authorizer
	handles Handles
	walked  int
	// isSourceOnly is for a question about a move whose destination is not known.
	isSourceOnly bool
}

func (a *Authorizer) rename(op *Op) Decision {
	r := renameCheck{Authorizer: a, handles: op.Handles}
	d := r.decide(op.Moves[0])
	if len(op.Moves) > 1 {
		d = d.And(r.decide(op.Moves[1]))
	}
	return d
}

// DecideMoveAway decides a move by its source alone, with all that a directory would carry.
func (a *Authorizer) DecideMoveAway(path string, file vfs.Attr) Decision {
	dir, _ := vfs.Split(path)
	r := renameCheck{Authorizer: a, isSourceOnly: true}
	if d := r.decide(Move{From: path, To: vfs.Join(dir, vfs.UnmatchedName), File: file}); !d.IsRedirect() {
		return d
	}
	return a.Check(path, groups.Move, file.IsDir())
}

func (r *renameCheck) decide(m Move) Decision {
	d := r.checkEntry(m).And(r.checkDisposal(m))
	if d.Verdict == policy.Deny || !m.File.IsDir() {
		return d
	}
	inner := r.checkBeneath(m.From, m.To)
	if inner.Allowed() {
		return d
	}
	// Only the directory is named, since the entry may be one that listings leave out.
	inner = inner.withCheck(m.From, groups.Move)
	inner.NoAlternative = true
	if inner.Errno == 0 {
		inner.Errno = syscall.EACCES
		inner.Reason = "for something inside it, " + inner.Reason
	}
	return d.And(inner)
}

func (r *renameCheck) checkEntry(m Move) Decision {
	if r.isSourceOnly {
		return r.Check(m.From, groups.Move, m.File.IsDir())
	}
	d := r.checkEndpoints(m)
	if d.Verdict == policy.Deny {
		return d
	}
	return d.And(r.checkPrivilegeChange(m))
}

// checkEndpoints decides leaving the one name and taking the other.
func (r *renameCheck) checkEndpoints(m Move) Decision {
	if m.IsOwnTemp && m.StaysInDir() && (m.IsSave() || m.Replaces == nil) {
		return r.checkTempFile(m)
	}
	d := r.Check(m.From, groups.Move, m.File.IsDir())
	if m.IsSave() {
		return d.And(r.CheckFile(m.To, groups.Edit))
	}
	if m.Replaces != nil {
		d = d.And(r.Check(m.To, groups.Delete, m.Replaces.IsDir()))
	}
	return d.And(r.checkDestination(m))
}

// checkTempFile lets a temp file take a name that could have been written directly.
// That is a further right, so it may also go wherever any other file could.
func (r *renameCheck) checkTempFile(m Move) Decision {
	if m.IsSave() {
		return r.CheckFile(m.To, groups.Edit)
	}
	direct := r.CheckFile(m.To, groups.Create)
	if direct.Allowed() {
		return direct
	}
	m.IsOwnTemp = false
	if ordinary := r.checkEndpoints(m); ordinary.Verdict > direct.Verdict {
		return ordinary
	}
	return direct
}

// checkDestination decides filling a free name.
func (r *renameCheck) checkDestination(m Move) Decision {
	isDir := m.File.IsDir()
	d := r.Check(m.To, groups.Move, isDir).And(r.Check(m.To, groups.MoveIn, isDir))
	if !m.File.IsRegular() && d.Rule == "" {
		// What cannot be made there cannot be made elsewhere and moved in, unless a rule allows the move.
		makeOp := groups.Link
		if isDir {
			makeOp = groups.Mkdir
		}
		if there := r.Check(m.To, makeOp, isDir); there.Verdict < r.Verdict(m.From, makeOp, isDir) {
			d = d.And(there)
		}
	}
	if m.File.Kind() == syscall.S_IFLNK {
		d = d.And(r.symlinkAt(m.To, groups.Move))
	}
	d.NoAlternative = true
	return d
}

// checkPrivilegeChange refuses a new name that reveals more of a file, or that protects it while another way to it stays open.
func (r *renameCheck) checkPrivilegeChange(m Move) Decision {
	isDir := m.File.IsDir()
	for _, op := range []groups.Op{groups.Read, groups.Inspect, groups.List, groups.Grep} {
		if old := r.Check(m.From, op, isDir); !old.Allowed() && old.Verdict < r.Verdict(m.To, op, isDir) {
			return old.Deny("its new name would reveal it").withCheck(m.From, groups.Move)
		}
	}
	if isDir {
		return Allow(m.From, groups.Move)
	}
	for _, op := range []groups.Op{groups.Edit, groups.Append, groups.Create, groups.Read} {
		if tighter := r.CheckFile(m.To, op); !tighter.Allowed() && tighter.Verdict < r.FileVerdict(m.From, op) {
			return r.checkAliases(m, tighter)
		}
	}
	return Allow(m.From, groups.Move)
}

// checkAliases looks for a hard link or an open handle that would get round the tighter rules of the new name.
func (r *renameCheck) checkAliases(m Move, tighter Decision) Decision {
	if m.File.Nlink > 1 {
		return tighter.Deny("it has another hard link, which would get round the rules of its new name").withCheck(m.From, groups.Move)
	}
	all, surelyOpen := r.handles.Access(m.File.FileID, m.From)
	if r.mayStayOpen(m.To, all) {
		return Allow(m.From, groups.Move)
	}
	d := r.open(m.To, all).Deny("it is open in a way that its new name does not allow").withCheck(m.From, groups.Move)
	d.Alternative = "close the file, then move it"
	d.AwaitsClose = r.mayStayOpen(m.To, surelyOpen)
	return d
}

func (r *renameCheck) mayStayOpen(path string, access Access) bool {
	return access == Access{} || r.open(path, access).Verdict == policy.Allow
}

// checkBeneath decides what a directory carries, unless the rules are the same beneath both its names.
func (r *renameCheck) checkBeneath(from, to string) Decision {
	d := Allow(from, groups.Move)
	if r.Pipeline.SameBeneath(from, to) {
		return d
	}
	err := r.Tree.ReadDir(from, func(e vfs.Entry) bool {
		d = d.And(r.checkCarried(vfs.Join(from, e.Name), vfs.Join(to, e.Name)).withCheck(from, groups.Move))
		return d.Verdict != policy.Deny
	})
	if err != nil {
		return uncheckable(err.Error(), syscall.EACCES)
	}
	return d
}

func (r *renameCheck) checkCarried(from, to string) Decision {
	r.walked++
	if r.walked > maxWalk {
		return uncheckable(fmt.Sprintf("there are more than %d entries", maxWalk), syscall.EXDEV)
	}
	file, err := r.Tree.Stat(from)
	if err != nil {
		return uncheckable(err.Error(), syscall.EACCES)
	}
	d := r.checkEntry(Move{From: from, To: to, File: file})
	// A file may be moved out from under its rules by its own name. To go with its directory, it needs a rule that allows moves.
	loosens := func(op groups.Op) bool { return r.FileVerdict(from, op) < r.FileVerdict(to, op) }
	if loosens(groups.Edit) || loosens(groups.Append) {
		d = d.And(r.Check(from, groups.MoveIn, file.IsDir()))
	}
	if d.Verdict != policy.Deny && file.IsDir() {
		d = d.And(r.checkBeneath(from, to))
	}
	return d
}

// uncheckable refuses the move of a directory whose entries cannot all be looked at.
func uncheckable(why string, errno syscall.Errno) Decision {
	d := Decision{Errno: errno}.Deny("what it holds cannot all be checked against the rules of its new name: " + why)
	d.Guard = guard.RulesName
	return d
}
