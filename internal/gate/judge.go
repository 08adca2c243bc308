package gate

import (
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Judge decides whole operations on one tree. It is safe for concurrent use.
type Judge struct {
	pipeline *guard.Pipeline
	tree     *tree.Tree
	// private is nil unless some of the tree's paths are served from private copies.
	private *Private
}

// NewJudge judges operations on t by pipeline.
func NewJudge(pipeline *guard.Pipeline, t *tree.Tree) *Judge {
	return &Judge{pipeline: pipeline, tree: t}
}

// ruling is the decision that settles an operation, and the check that it answers.
type ruling struct {
	policy.Check
	policy.Decision
	// errno is what the caller gets, if not the usual for a refusal.
	errno syscall.Errno
	// final says that no alternative is to be made up: the usual ones answer a plain rule.
	final bool
	// busy says that only an open handle stands in the way.
	busy bool
	// evidence is what guards have said besides the one that decided.
	evidence []audit.Finding
	// alsoAsked are the further checks of an ask that need approval too.
	alsoAsked []policy.Check
	// request is the id under which a person was asked, and by who answered.
	request, by string
}

func (j *Judge) check(path string, op groups.Op, isDir bool) ruling {
	c := policy.Check{Path: path, Op: op, Dir: isDir}
	r := ruling{Check: c, Decision: j.pipeline.Decide(c)}
	if !r.Allowed() && !r.Hidden && op != groups.Stat {
		// Whichever guard spoke first, a hidden path must look absent.
		if d := j.pipeline.Decide(policy.Check{Path: path, Op: groups.Stat, Dir: isDir}); d.Hidden {
			r.Decision = d
		}
	}
	return r
}

func (j *Judge) verdict(path string, op groups.Op, isDir bool) policy.Verdict {
	return j.pipeline.Decide(policy.Check{Path: path, Op: op, Dir: isDir}).Verdict
}

func (j *Judge) allows(path string, op groups.Op, isDir bool) bool {
	return j.verdict(path, op, isDir) == policy.Allow
}

// listed reports whether path appears in its folder's listing. Listing never asks.
func (j *Judge) listed(path string, isDir bool) bool {
	return j.verdict(path, groups.List, isDir) != policy.Deny
}

// and is the ruling on an operation that needs both: the stricter, else r.
func (r ruling) and(other ruling) ruling {
	if other.Verdict < r.Verdict {
		return other
	} else if other.Verdict == policy.Ask && r.Verdict == policy.Ask {
		r.join(other.Check, &other.Decision, other.alsoAsked...)
	}
	return r
}

// join adds an ask to an ask, so that a person is shown all that a yes would allow.
func (r *ruling) join(c policy.Check, d *policy.Decision, more ...policy.Check) {
	r.Join(d)
	for _, c := range append([]policy.Check{c}, more...) {
		same := func(known policy.Check) bool { return known.Path == c.Path && known.Op.Group() == c.Op.Group() }
		if !same(r.Check) && !slices.ContainsFunc(r.alsoAsked, same) {
			r.alsoAsked = append(slices.Clip(r.alsoAsked), c)
		}
	}
}

// because refuses for a reason of the gate's own, which builds on the rule's.
func (r ruling) because(why string) ruling {
	if r.Reason != "" {
		why += " (" + r.Reason + ")"
	}
	r.Verdict, r.Reason, r.Alternative, r.final = policy.Deny, why, "", true
	return r
}

// as names the operation that a ruling on one of its parts settles.
func (r ruling) as(path string, op groups.Op) ruling {
	r.Path, r.Op, r.alsoAsked = path, op, nil
	return r
}

// never refuses what no policy can allow.
func never(path string, op groups.Op, why string) ruling {
	r := ruling{Check: policy.Check{Path: path, Op: op}, errno: syscall.EPERM}
	r.Guard = "self-protection"
	return r.because(why)
}

// access is what an open file may be used for.
type access struct{ read, edit, append bool }

func (a access) or(b access) access {
	return access{a.read || b.read, a.edit || b.edit, a.append || b.append}
}

// accessOf reads open flags. Truncating is a change, whatever else they say.
func accessOf(flags int) access {
	mode := flags & syscall.O_ACCMODE
	writes := mode != syscall.O_RDONLY
	appends := writes && flags&syscall.O_APPEND != 0
	return access{read: mode != syscall.O_WRONLY, edit: writes && !appends || flags&syscall.O_TRUNC != 0, append: appends}
}

// open judges opening what exists.
func (j *Judge) open(path string, a access) ruling {
	var r ruling
	switch {
	case a.edit:
		r = j.check(path, groups.Edit, false)
	case a.append:
		r = j.check(path, groups.Append, false)
	default:
		return j.check(path, groups.Read, false)
	}
	if a.read {
		r = r.and(j.check(path, groups.Read, false))
	}
	return r
}

// create judges making and opening a regular file.
func (j *Judge) create(path string, a access) ruling {
	op := groups.Create
	if a.append {
		op = groups.CreateAppend
	}
	r := j.check(path, op, false)
	if a.read {
		r = r.and(j.check(path, groups.Read, false))
	}
	return r
}

// make judges making anything else.
func (j *Judge) make(path string, kind uint32) ruling {
	switch kind {
	case syscall.S_IFDIR:
		return j.check(path, groups.Mkdir, true)
	case syscall.S_IFCHR, syscall.S_IFBLK:
		return never(path, groups.Link, "device nodes cannot be created in a sandbox")
	}
	r := j.check(path, groups.Link, false).and(j.check(path, groups.Create, false))
	if kind == syscall.S_IFLNK && r.Verdict != policy.Deny {
		r = r.and(j.symlinkAt(path, groups.Link))
	}
	r.final = true
	return r
}

// symlinkAt refuses a symlink that would lead a protected name somewhere unprotected.
func (j *Judge) symlinkAt(path string, op groups.Op) ruling {
	r := ruling{Check: policy.Check{Path: path, Op: op}}
	var protected bool
	if r.Decision, protected = j.pipeline.ProtectsThrough(path); !protected {
		r.Verdict = policy.Allow
		return r
	}
	r.errno = syscall.EACCES
	return r.because("a symlink here would redirect a protected path")
}

// hardLink judges giving the file at from the further name to.
func (j *Judge) hardLink(from, to string, kind uint32) ruling {
	r := j.make(to, kind)
	if r.Verdict == policy.Deny {
		return r
	}
	for _, op := range []groups.Op{groups.Read, groups.Inspect, groups.List, groups.Grep, groups.Edit, groups.Append} {
		if old, fresh := j.check(from, op, false), j.check(to, op, false); old.Verdict != fresh.Verdict {
			return old.and(fresh).because("the two names would not be treated alike").as(to, groups.Link)
		}
	}
	// The new name could be moved to where it is writable, and the file changed from there.
	if edit := j.check(from, groups.Edit, false); !edit.Allowed() &&
		j.verdict(to, groups.Move, false) > min(j.verdict(from, groups.Move, false), j.verdict(from, groups.MoveIn, false)) {
		return edit.because("the new name could be moved away and written through").as(to, groups.Link)
	}
	return r
}

// unlistedIn explains why a folder that looks empty is not, if a rule is the cause.
func (j *Judge) unlistedIn(dir string) (r ruling, found bool) {
	_ = j.tree.ReadDir(dir, func(e vfs.Entry) bool {
		entry := j.check(vfs.Join(dir, e.Name), groups.List, e.Kind == syscall.S_IFDIR)
		if entry.Verdict != policy.Deny {
			found = false
			return false
		}
		if !found || r.Hidden {
			r, found = entry, true
		}
		return true
	})
	r.errno = syscall.ENOTEMPTY
	return r.because("it still holds something that is left out of listings").as(dir, groups.Delete), found
}
