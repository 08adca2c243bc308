package gate

import (
	"fmt"
	"io"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxWalk is how many entries a folder's rename may have to check. Past it the
// answer is EXDEV, and mv goes file by file.
const maxWalk = 10_000

// move is one file's part in a rename.
type move struct {
	from, to string
	file     vfs.Attr
	replaces *vfs.Attr
	// scratch says that the file is the caller's own temporary one.
	scratch bool
	// exchanged says that what it replaces takes its name in turn.
	exchanged bool
	// former gives the content that its new name has just lost, if it has.
	former func() (*io.SectionReader, error)
}

// saves reports whether the move changes a file's content, as most tools do.
func (m *move) saves() bool { return m.replaces != nil && m.replaces.IsRegular() && m.file.IsRegular() }

// renaming judges one rename.
type renaming struct {
	*Judge
	// opened gives what the file's open handles may be used for.
	opened func(move) access
	walked int
	// anywhere judges only the source, for a destination that is not known yet.
	anywhere bool
}

func (r *renaming) judge(m move) ruling {
	result := r.entry(m)
	if result.Verdict != policy.Deny && m.file.IsDir() {
		if inner := r.beneath(m.from, m.to); !inner.Allowed() {
			// Only the folder is named: the entry may be one that listings leave out.
			inner = inner.as(m.from, groups.Move)
			inner.final = true
			if inner.errno == 0 {
				inner.errno, inner.Reason = syscall.EACCES, "for something inside it, "+inner.Reason
			}
			result = result.and(inner)
		}
	}
	return result
}

func (r *renaming) entry(m move) ruling {
	if r.anywhere {
		return r.check(m.from, groups.Move, m.file.IsDir())
	}
	result := r.ends(m)
	if result.Verdict != policy.Deny {
		result = result.and(r.treatment(m))
	}
	return result
}

// ends judges leaving the one name and taking the other.
func (r *renaming) ends(m move) ruling {
	isDir := m.file.IsDir()
	saves := m.saves()
	if m.scratch && sameFolder(m.from, m.to) && (saves || m.replaces == nil) {
		return r.scratchEnds(m)
	}
	result := r.check(m.from, groups.Move, isDir)
	if saves {
		return result.and(r.check(m.to, groups.Edit, false))
	}
	if m.replaces != nil {
		result = result.and(r.check(m.to, groups.Delete, m.replaces.IsDir()))
	}
	return result.and(r.arrival(m))
}

// scratchEnds lets a scratch file take a name that could have been written
// directly. That is a further right, so it may also go where any file could.
func (r *renaming) scratchEnds(m move) ruling {
	if m.saves() {
		return r.check(m.to, groups.Edit, false)
	}
	direct := r.check(m.to, groups.Create, false)
	if !direct.Allowed() {
		m.scratch = false
		if ordinary := r.ends(m); ordinary.Verdict > direct.Verdict {
			return ordinary
		}
	}
	return direct
}

// arrival judges filling a free name.
func (r *renaming) arrival(m move) ruling {
	isDir := m.file.IsDir()
	result := r.check(m.to, groups.Move, isDir).and(r.check(m.to, groups.MoveIn, isDir))
	if !m.file.IsRegular() && result.Rule == "" {
		// What cannot be made there cannot be made elsewhere and moved in, unless a whitelist says so.
		op := groups.Link
		if isDir {
			op = groups.Mkdir
		}
		if there := r.check(m.to, op, isDir); there.Verdict < r.verdict(m.from, op, isDir) {
			result = result.and(there)
		}
	}
	if m.file.Kind() == syscall.S_IFLNK {
		result = result.and(r.symlinkAt(m.to, groups.Move))
	}
	result.final = true
	return result
}

func sameFolder(a, b string) bool {
	dirA, _ := vfs.Split(a)
	dirB, _ := vfs.Split(b)
	return dirA == dirB
}

// treatment refuses a gain in sight, and an alias that would outlive a tightening.
func (r *renaming) treatment(m move) ruling {
	isDir := m.file.IsDir()
	for _, op := range []groups.Op{groups.Read, groups.Inspect, groups.List, groups.Grep} {
		if old := r.check(m.from, op, isDir); !old.Allowed() && old.Verdict < r.verdict(m.to, op, isDir) {
			return old.because("its new name would reveal it").as(m.from, groups.Move)
		}
	}
	for _, op := range []groups.Op{groups.Edit, groups.Append, groups.Create, groups.Read} {
		if fresh := r.check(m.to, op, isDir); !isDir && !fresh.Allowed() && fresh.Verdict < r.verdict(m.from, op, isDir) {
			return r.aliases(m, fresh)
		}
	}
	return allowed()
}

// aliases looks for another way to a file that tighter is about to protect.
func (r *renaming) aliases(m move, tighter ruling) ruling {
	if m.file.Nlink > 1 {
		return tighter.because("it has another hard link, which would get round the rules of its new name").as(m.from, groups.Move)
	}
	if held := r.opened(m); held != (access{}) {
		if there := r.open(m.to, held); !there.Allowed() {
			there = there.because("it is open in a way that its new name does not allow").as(m.from, groups.Move)
			there.Alternative, there.busy = "close the file, then move it", true
			return there
		}
	}
	return allowed()
}

// beneath judges what a folder carries, wherever the patterns differ between its two names.
func (r *renaming) beneath(from, to string) ruling {
	result := allowed()
	if r.pipeline.SameBeneath(from, to) {
		return result
	}
	err := r.tree.ReadDir(from, func(e vfs.Entry) bool {
		result = result.and(r.carried(vfs.Join(from, e.Name), vfs.Join(to, e.Name)).as(from, groups.Move))
		return result.Verdict != policy.Deny
	})
	if err != nil {
		return unchecked(err.Error(), syscall.EACCES)
	}
	return result
}

func (r *renaming) carried(from, to string) ruling {
	if r.walked++; r.walked > maxWalk {
		return unchecked(fmt.Sprintf("there are more than %d entries", maxWalk), syscall.EXDEV)
	}
	file, err := r.tree.Stat(from)
	if err != nil {
		return unchecked(err.Error(), syscall.EACCES)
	}
	result := r.entry(move{from: from, to: to, file: file})
	// A file may be moved out from under its rules by name, but not on the quiet
	// with its folder, unless a whitelist passes the move.
	loosens := func(op groups.Op) bool { return r.verdict(from, op, false) < r.verdict(to, op, false) }
	if loosens(groups.Edit) || loosens(groups.Append) {
		result = result.and(r.check(from, groups.MoveIn, file.IsDir()))
	}
	if result.Verdict != policy.Deny && file.IsDir() {
		result = result.and(r.beneath(from, to))
	}
	return result
}

func unchecked(why string, errno syscall.Errno) ruling {
	r := ruling{errno: errno}.because("what it holds cannot all be checked against the rules of its new name: " + why)
	r.Guard = "rules"
	return r
}

func allowed() ruling { return ruling{Decision: policy.Decision{Verdict: policy.Allow}} }
