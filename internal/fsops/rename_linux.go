package fsops

import (
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Rename is renameat2.
func (fs *FS) Rename(c vfs.Caller, from, to vfs.ChildRef, flags uint32) (renamed vfs.Renamed, err error) {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return renamed, syscall.EINVAL // a whiteout is a device node
	}
	source, err := fs.enforcer.OpenEntry(from)
	if err != nil {
		return renamed, err
	}
	defer source.Close()
	dest, err := fs.enforcer.OpenEntry(to)
	if err != nil {
		return renamed, err
	}
	defer dest.Close()
	m := authz.Move{From: from.Path, To: to.Path}
	m.File, err = source.Stat()
	if err != nil {
		return renamed, err
	}
	if replaced, err := dest.Stat(); err == nil {
		m.Replaces = &replaced
	} else if err != syscall.ENOENT {
		return renamed, err
	}
	op := &authz.Op{Kind: authz.Rename, Path: from.Path, Moves: fs.movesOf(c, m, flags), Handles: openHandles{fs}}
	err = fs.enforcer.AuthorizeMove(c, op, func(permit enforce.Permit) (err error) {
		renamed, err = fs.rename(permit, source, dest, op.Moves, flags)
		return err
	})
	return renamed, err
}

// MoveToCopy is the rename of a file to a path that is served from the private copies. replaces is what the sandbox sees there, or nil.
// Once the rename is authorized, store copies the file, and its old name is removed.
func (fs *FS) MoveToCopy(c vfs.Caller, from vfs.ChildRef, to string, replaces *vfs.Attr, store func(file *vfs.Attr) error) error {
	source, err := fs.enforcer.OpenEntry(from)
	if err != nil {
		return err
	}
	defer source.Close()
	m := authz.Move{From: from.Path, To: to, Replaces: replaces}
	m.File, err = source.Stat()
	if err != nil {
		return err
	}
	handles := openHandles{fs}
	if maybeOpen, surelyOpen := handles.Access(m.File.FileID, m.From); maybeOpen.Writes() {
		if !surelyOpen.Writes() && fs.enforcer.PauseForClose(c) {
			return vfs.ErrRetry
		}
		return syscall.EXDEV // its later writes would not reach the copy
	}
	c.Purpose = vfs.ForCopy
	op := &authz.Op{Kind: authz.Rename, Path: from.Path, Moves: fs.movesOf(c, m, 0), Handles: handles}
	fs.enforcer.CommitWrites(m.File.FileID)
	permit, err := fs.enforcer.Authorize(c, op)
	if err != nil {
		return err
	}
	if err := store(&m.File); err != nil {
		return err
	}
	if err := permit.Remove(source, &m.File, enforce.Removal{IsOpen: fs.handles.has(m.File.FileID), Before: func(bool) {}}); err != nil {
		return err
	}
	fs.handles.loseName(m.File.FileID, m.From)
	return nil
}

// movesOf makes two moves of an exchange, and one of any other rename.
func (fs *FS) movesOf(c vfs.Caller, m authz.Move, flags uint32) []authz.Move {
	if m.Replaces != nil && flags&unix.RENAME_EXCHANGE != 0 {
		m.IsExchange = true
		return []authz.Move{m, {From: m.To, To: m.From, File: *m.Replaces, Replaces: &m.File, IsExchange: true}}
	}
	m.IsOwnTemp = fs.enforcer.TempState(c, m.File.FileID, m.From) != authz.NotTemp
	return []authz.Move{m}
}

// rename carries out an authorized rename, and has the open handles follow it.
func (fs *FS) rename(permit enforce.Permit, source, dest enforce.Entry, moves []authz.Move, flags uint32) (vfs.Renamed, error) {
	moving, err := fs.movingHandles(moves)
	if err != nil {
		return vfs.Renamed{}, err
	}
	m := &moves[0]
	var replaced *vfs.Unlinked
	if m.Replaces != nil && !m.IsExchange {
		replaced = &vfs.Unlinked{Attr: *m.Replaces, Replaced: true}
	}
	err = permit.Rename(source, dest, flags, enforce.Removal{
		IsOpen: m.Replaces != nil && fs.handles.has(m.Replaces.FileID),
		Before: func(isStored bool) {
			if replaced != nil && !replaced.IsDir() {
				replaced.File = fs.holdOrphan(dest, m.Replaces, isStored)
			}
		},
	})
	if err != nil {
		if replaced != nil {
			replaced.Close()
		}
		return vfs.Renamed{}, err
	}
	if replaced != nil {
		fs.handles.loseName(replaced.FileID, m.To) // first, as the file that moves there may be the same one
	}
	fs.handles.follow(moving)
	return vfs.Renamed{Replaced: replaced, PolicyChanged: fs.changesPolicyBeneath(moves)}, nil
}

// changesPolicyBeneath reports whether a directory has moved to where its entries are treated differently.
// It asks the whole policy too, because an audit-only session cannot record a listing that the kernel has cached.
func (fs *FS) changesPolicyBeneath(moves []authz.Move) bool {
	return differsBeneath(fs.enforcer.Binding(), moves) || differsBeneath(fs.enforcer.Authorizer(), moves)
}

// differsBeneath is changesPolicyBeneath for one authorizer.
func differsBeneath(a *authz.Authorizer, moves []authz.Move) bool {
	for _, m := range moves {
		isDir := m.File.IsDir()
		if isDir && (!a.Pipeline.SameBeneath(m.From, m.To) || !a.IsListed(m.To, isDir)) {
			return true
		}
	}
	return false
}

// movedHandle is a handle whose name a rename changes.
type movedHandle struct {
	*handle
	from, to string
}

// movingHandles finds the handles that will follow a rename.
func (fs *FS) movingHandles(moves []authz.Move) (moving []movedHandle, err error) {
	var candidates []*handle
	if len(moves) == 1 && !moves[0].File.IsDir() {
		candidates = fs.handles.of(moves[0].File.FileID)
	} else {
		candidates = fs.handles.all()
	}
	for _, h := range candidates {
		name := h.Name()
		for _, m := range moves {
			rest, hasPrefix := strings.CutPrefix(name.Path, m.From)
			if !hasPrefix || name.IsLost {
				continue
			}
			moved := movedHandle{handle: h, from: name.Path, to: m.To + rest}
			follows := rest == "" && h.ID() == m.File.FileID
			if strings.HasPrefix(rest, "/") {
				if follows, err = fs.isStillInside(moved); err != nil {
					return nil, err
				}
			}
			if follows {
				moving = append(moving, moved)
			}
		}
	}
	return moving, nil
}

// isStillInside reports whether a handle's file is still in the directory that moves. One that has been removed,
// even by the host, was not checked with the directory, so it must stay under the rules of its last name.
func (fs *FS) isStillInside(h movedHandle) (bool, error) {
	attr, err := fs.tree.Stat(h.from)
	switch {
	case err == syscall.EACCES || err == syscall.ENAMETOOLONG:
		// Where the rules differ, the move has been refused if anything in the directory is out of reach.
		fromDir, _ := vfs.Split(h.from)
		toDir, _ := vfs.Split(h.to)
		return fs.enforcer.Binding().Pipeline.SameBeneath(fromDir, toDir), nil
	case isGone(err):
		return false, nil
	}
	return attr.FileID == h.ID(), err
}

// openHandles is the authz.Handles of a tree.
type openHandles struct{ fs *FS }

func (o openHandles) Access(id vfs.FileID, path string) (all, surelyOpen authz.Access) {
	for _, h := range o.fs.handles.of(id) {
		all = all.Union(h.Access())
		if !h.mayBeClosed.Load() {
			surelyOpen = surelyOpen.Union(h.Access())
		}
	}
	all.Edit = all.Edit || o.fs.enforcer.IsStillMapped(id, path)
	return all, surelyOpen
}

func (o openHandles) WritersElsewhere(id vfs.FileID, path string) (found, mayBeClosed bool) {
	for _, h := range o.fs.handles.of(id) {
		if h.Name() == (enforce.Name{Path: path}) || !h.Access().Writes() {
			continue
		}
		if !h.mayBeClosed.Load() {
			return true, false
		}
		found = true
	}
	return found, found
}
