package gate

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// The kernel tells of a close after the program has moved on, so a rename that
// only an open handle stands in the way of waits about this long for that news.
const (
	closeWait  = 100 * time.Millisecond
	firstPause = 100 * time.Microsecond
)

// awaitClose calls look again for as long as it reports that a close may be on its way, within closeWait.
func awaitClose(look func() bool) {
	for pause := firstPause; look() && pause < closeWait; pause *= 2 {
		time.Sleep(pause)
	}
}

// Rename is renameat2.
func (g *Gate) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (done vfs.Renamed, err error) {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return done, syscall.EINVAL // a whiteout is a device node
	}
	fromDir, oldName, err := g.tree.FolderOf(from)
	if err != nil {
		return done, err
	}
	defer fromDir.Close()
	toDir, newName, err := g.tree.FolderOf(to)
	if err != nil {
		return done, err
	}
	defer toDir.Close()
	m := move{from: from.Path, to: to.Path}
	if m.file, err = fromDir.Stat(oldName); err != nil {
		return done, err
	}
	if there, err := toDir.Stat(newName); err == nil {
		m.replaces = &there
	} else if err != syscall.ENOENT {
		return done, err
	}
	moves := g.movesOf(c, m, flags)
	for _, m := range moves {
		g.saves.naming(m.file.FileID)
	}
	g.names.RLock()
	defer g.names.RUnlock()
	defer g.succeeding(c, &moves[0])(&err)
	if err := g.admitMoves(c, moves); err != nil {
		return done, err
	}
	carried, err := g.carriedBy(moves)
	if err != nil {
		return done, err
	}
	m = moves[0]
	change := g.options.History.Moving(history.Move{
		From: m.from, To: m.to, Exchange: len(moves) > 1, InUse: m.replaces != nil && g.handles.has(m.replaces.FileID),
	})
	err = g.keeping(request{caller: c, op: "rename"}, m.from, groups.Move, change, func() error {
		if g.options.Keeper != nil && m.scratch && m.saves() {
			g.keepAccess(m)
		}
		if len(moves) == 1 && m.replaces != nil {
			done.Replaced = new(g.remains(toDir, newName, to.Path, *m.replaces, !m.replaces.IsDir(), change.Linked()))
			done.Replaced.Replaced = true
		}
		var before *former
		if len(moves) == 1 && !m.scratch && sameFolder(m.from, m.to) {
			if before = g.holdFormer(fromDir, oldName, m.from, &m.file); before != nil {
				before.mover = new(g.creator(c))
			}
		}
		err := writer.Folder(fromDir).Rename(oldName, writer.Folder(toDir), newName, flags)
		g.formers.add(before, err == nil)
		return err
	})
	if err == nil {
		done.PolicyChanged = g.afterRename(moves, carried)
	} else if done.Replaced != nil {
		done.Replaced.Close()
	}
	return done, err
}

// movesOf makes two moves of an exchange.
func (g *Gate) movesOf(c vfs.Caller, m move, flags uint32) []move {
	if m.replaces != nil && flags&unix.RENAME_EXCHANGE != 0 {
		m.exchanged = true
		return []move{m, {from: m.to, to: m.from, file: *m.replaces, replaces: &m.file, exchanged: true}}
	}
	m.scratch = g.scratchOf(c, m.file.FileID, m.from) != nil
	return []move{m}
}

func (g *Gate) admitMoves(c vfs.Caller, moves []move) error {
	ruleOn := func(j *Judge, surelyOpen bool) ruling {
		judge := renaming{Judge: j, opened: func(m move) access {
			held := g.handles.accessTo(m.file.FileID, surelyOpen)
			held.edit = held.edit || !surelyOpen && g.stillMapped(m.from, m.file.FileID)
			return held
		}}
		r := judge.judge(moves[0])
		if len(moves) > 1 {
			r = r.and(judge.judge(moves[1]))
		}
		if r.Allowed() {
			r = r.as(moves[0].from, groups.Move)
		}
		return r
	}
	rule := func(j *Judge) ruling { return ruleOn(j, false) }
	var r ruling
	awaitClose(func() bool {
		r = rule(g.judge())
		return r.busy && !ruleOn(g.judge(), true).busy
	})
	if r.errno == syscall.EXDEV && !g.options.AuditOnly {
		return r.errno // not a refusal: mv goes on file by file, and each is judged
	}
	return g.settle(request{caller: c, op: "rename", from: moves[0].from, to: moves[0].to, flags: flagsOf(moves), moves: moves}, r, rule)
}

func flagsOf(moves []move) (flags audit.Flags) {
	for _, m := range moves {
		isDir := m.file.IsDir()
		flags |= audit.Folder.If(isDir) | audit.Linked.If(!isDir && (!m.file.IsRegular() || m.file.Nlink > 1)) |
			audit.Saves.If(m.saves()) | audit.Replaces.If(m.replaces != nil && !m.saves())
	}
	return flags | audit.Exchanges.If(len(moves) > 1)
}

// keepAccess gives a saved file the owner and ACL of the one that it replaces.
// The tool would have, but under a Keeper it cannot see whose they are.
func (g *Gate) keepAccess(m move) {
	fresh, err := g.tree.Ref(m.from)
	if err != nil {
		return
	}
	defer fresh.Close()
	if owner := m.replaces.Owner; owner != m.file.Owner && writer.File(fresh).Chown(&owner.UID, &owner.GID) != nil {
		_ = writer.File(fresh).Chown(nil, &owner.GID) // as far as a user who is not root may go
	}
	if old, err := g.tree.Ref(m.to); err == nil {
		defer old.Close()
		var acl [4096]byte
		if n, err := old.GetXattr(accessACL, acl[:]); err == nil {
			_ = writer.File(fresh).SetXattr(accessACL, acl[:n], unix.XATTR_CREATE)
		}
	}
}

// carriedBy finds the handles that will follow a rename. A file that has been removed from a folder,
// even by the host, has no say in the folder's move, so it stays under the rules of its last name.
func (g *Gate) carriedBy(moves []move) (carried []passenger, err error) {
	for _, p := range g.handles.passengers(moves) {
		if there, err := g.stillThere(p); err != nil {
			return nil, err
		} else if there {
			carried = append(carried, p)
		}
	}
	return carried, nil
}

func (g *Gate) stillThere(p passenger) (bool, error) {
	if !p.inside {
		return true, nil
	}
	switch attr, err := g.tree.Stat(p.from); {
	case err == syscall.EACCES || err == syscall.ENAMETOOLONG:
		// Where the rules differ, the move has been refused if anything in the folder is out of reach.
		fromDir, _ := vfs.Split(p.from)
		toDir, _ := vfs.Split(p.to)
		return g.enforced().pipeline.SameBeneath(fromDir, toDir), nil
	case vanished(err):
		return false, nil
	default:
		return attr.FileID == p.id, err
	}
}

// writableElsewhere reports whether a file is open for writing under another name than path.
func (g *Gate) writableElsewhere(id vfs.FileID, path string) (found bool) {
	awaitClose(func() (mayClose bool) {
		found, mayClose = g.handles.writersElsewhere(id, path)
		return mayClose
	})
	return found
}

func (g *Gate) afterRename(moves []move, carried []passenger) (retreated bool) {
	if m := moves[0]; len(moves) == 1 && m.replaces != nil {
		g.handles.loseName(m.replaces.FileID, m.to) // first, as the file that moves there may be the same one
		g.scratch.drop(m.replaces.FileID)
		g.mappable.removed(m.replaces)
	}
	g.handles.follow(carried)
	for _, m := range moves {
		g.scratch.drop(m.file.FileID)
		g.changed(m.from, true, len(moves) > 1)
		g.changed(m.to, m.replaces != nil, true)
		if m.file.IsDir() && (!g.enforced().pipeline.SameBeneath(m.from, m.to) || !g.enforced().listed(m.to, true)) {
			retreated = true
		}
	}
	return retreated
}
