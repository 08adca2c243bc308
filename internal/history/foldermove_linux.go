package history

import (
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Undo moves a renamed folder back with one rename, before it does anything else. If someone else has since changed a file in the
// folder, that file must stay where it is, so the rest is restored file by file.

// maxMoveRounds bounds how often undo rereads the journal. A folder that was renamed inside another renamed folder needs a further
// round.
const maxMoveRounds = 8

// folderMove renames a folder back to its earlier name. If something is at that name, the two are exchanged.
type folderMove struct {
	from, to   string
	isExchange bool
}

// bothDirections returns the move and its reverse, which an exchange also makes.
func (m folderMove) bothDirections() []pathPair {
	return []pathPair{{from: m.from, to: m.to}, {from: m.to, to: m.from}}
}

// findFolderMoves returns the folders that can be moved back whole. No move's paths lie within another's.
func (p *plan) findFolderMoves() (moves []folderMove) {
	// isEndpoint has the source and destination of each move so far, and isAncestor the folders above those.
	isEndpoint := map[string]bool{}
	isAncestor := map[string]bool{}
	overlaps := func(name string) bool {
		for dir := name; dir != "."; dir = path.Dir(dir) {
			if isEndpoint[dir] {
				return true
			}
		}
		return isAncestor[name]
	}
	for _, to := range p.sorted {
		if !to.wasDir() || to.before.currentPaths == nil || to.before.originalPathInUse() != nil {
			continue
		}
		from := to.before.currentPaths[0]
		if overlaps(from.path) || overlaps(to.path) || !p.canMoveWhole(from, to) {
			continue
		}
		moves = append(moves, folderMove{from: from.path, to: to.path, isExchange: to.current != nil})
		for _, name := range []string{from.path, to.path} {
			isEndpoint[name] = true
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				isAncestor[dir] = true
			}
		}
	}
	return moves
}

// canMoveWhole reports whether one rename can move a folder back, without moving anything that undo must leave alone.
func (p *plan) canMoveWhole(from, to *pathEntry) bool {
	isExpectedFolder := from.expectedFile() == to.before || from.undoPending
	isNested := hostpath.Within(from.path, to.path) || hostpath.Within(to.path, from.path)
	if !isExpectedFolder || isNested || !p.canMakeFolderFor(to) {
		return false
	}
	affected := slices.Concat([]*pathEntry{from, to}, p.descendants(from.path), p.descendants(to.path))
	if isRestoredFileByFile(affected) {
		return false
	}
	for _, e := range affected {
		if e.isChanged && (!e.isSelected || e.changedByOthers && !p.force && e.statErr == nil) {
			return false
		}
		if e.foundLater != nil && e.foundLater.writtenByOthers && !p.force {
			return false // someone else's file belongs at this very path
		}
	}
	if p.disturbsUntouchedPath(from, to) || p.disturbsUntouchedPath(to, from) {
		return false
	}
	return from.isSelected && to.isSelected && (to.current == nil || p.hasOnlyKnownPaths(to))
}

// isRestoredFileByFile reports whether an earlier undo has already restored all these paths without moving their folders. The folders'
// inodes are then still at the wrong names, but there is nothing left to undo.
func isRestoredFileByFile(entries []*pathEntry) bool {
	isChanged := func(e *pathEntry) bool { return e.isChanged }
	wasUndone := func(e *pathEntry) bool { return e.undoStamp != nil }
	return !slices.ContainsFunc(entries, isChanged) && slices.ContainsFunc(entries, wasUndone)
}

// disturbsUntouchedPath reports whether putting other in dir's place would affect a path beneath dir that the session left alone.
// Undo never restores such a path, so the move must leave the same file there. It does if both folders have a hard link to that
// file under the same name.
func (p *plan) disturbsUntouchedPath(dir, other *pathEntry) bool {
	for _, e := range p.descendants(dir.path) {
		if !e.isUntouched() {
			continue
		}
		replacement := p.entries[other.path+e.path[len(dir.path):]]
		if e.changedByOthers || e.current == nil || replacement == nil || replacement.current == nil {
			return true
		}
		if replacement.current.inodeID != e.current.inodeID {
			return true
		}
	}
	return false
}

// canMakeFolderFor reports whether e's parent folder exists, or was removed and will be recreated.
func (p *plan) canMakeFolderFor(e *pathEntry) bool {
	dir := e.parent
	if dir == nil || dir.current != nil {
		return dir == nil || dir.isDirNow()
	}
	return dir.isPlanned && dir.wasDir() && dir.before.currentPaths == nil && p.canMakeFolderFor(dir)
}

// hasOnlyKnownPaths reports whether the journal mentions everything that is now beneath e.
func (p *plan) hasOnlyKnownPaths(e *pathEntry) bool {
	if !e.isDirNow() {
		return true
	}
	isKnown := true
	err := p.tree.ReadDir(e.path, func(found vfs.Entry) bool {
		child := p.entries[vfs.Join(e.path, found.Name)]
		isKnown = child != nil && p.hasOnlyKnownPaths(child)
		return isKnown
	})
	return err == nil && isKnown
}

// markRestoredByMove marks the entries that the move restores completely, so that they need no step of their own.
func (p *plan) markRestoredByMove(m folderMove, restoredByMove map[*pathEntry]bool) {
	for _, from := range append([]*pathEntry{p.entries[m.from]}, p.descendants(m.from)...) {
		to := p.entries[m.to+from.path[len(m.from):]]
		if to == nil || to.before == nil {
			continue
		}
		restoredByMove[from] = from.before == nil
		hasEarlierFile := from.currentFile == to.before || from.statErr != nil && from.after == to.before
		restoredByMove[to] = hasEarlierFile && !to.before.wasWritten && !to.editedByBoth
	}
}

// moveFolders moves back the folders that it can, and then replaces u.plan with a plan for the rest. It returns the moves made.
func (u *undo) moveFolders(paths []string) (made movedFolders, err error) {
	for range maxMoveRounds {
		moves := u.findFolderMoves()
		if len(moves) == 0 {
			break
		}
		if made.wasInPlace == nil {
			made.wasInPlace = u.pathsInPlace()
		}
		u.markFolders()
		isComplete := true
		for _, m := range moves {
			if u.moveFolder(m) != nil {
				isComplete = false // its files go back one by one
				continue
			}
			made.moves = append(made.moves, m)
			if len(paths) > 0 {
				paths = append(paths, m.from, m.to)
			}
		}
		if err := u.load(); err != nil {
			return made, err
		}
		u.plan = u.Snapshot.newPlan(paths)
		if !isComplete {
			break
		}
	}
	return made, nil
}

// moveFolder makes one move. It journals every affected path before the rename, and again afterwards with the result.
func (u *undo) moveFolder(m folderMove) error {
	if err := u.makeFolderFor(u.entries[m.to]); err != nil {
		return err
	}
	var before, after, unchanged []byte
	// The rename changes the mtime of both parent folders, which may themselves be moved in a later round.
	for _, dir := range []*pathEntry{u.entries[m.from].parent, u.entries[m.to].parent} {
		if dir != nil && !dir.changedByOthers && !u.isUsedSince(dir) {
			before = journalEntry{Kind: kindUndoing, Path: quote.Text(dir.path)}.appendTo(before)
		}
	}
	for path, source := range u.sourcesAfter(m) {
		e := u.entries[path]
		if e == nil {
			e = &pathEntry{}
			before = journalEntry{Kind: kindPathFound, Path: quote.Text(path)}.appendTo(before)
		}
		before = undoingByMove(path, source.current, source).appendTo(before)
		after = u.appendUndone(after, path, source)
		unchanged = u.appendUndone(unchanged, path, e)
	}
	flags := uint32(unix.RENAME_NOREPLACE)
	if m.isExchange {
		flags = unix.RENAME_EXCHANGE
	}
	return u.withHistory(u.recorder.Moving(Move{From: m.from, To: m.to, Exchange: m.isExchange}), func() error {
		if err := u.writeJournal(before); err != nil {
			return err
		}
		if err := u.renameInTree(m.from, m.to, flags); err != nil {
			_ = u.writeJournal(unchanged) // the rename's error is the one to report
			return err
		}
		u.renameSavedModes(m)
		_ = u.writeJournal(after) // without it, the paths only count as unfinished
		return nil
	})
}

// sourcesAfter maps each path that a move affects to the entry whose file will be at that path. An empty entry means no file.
func (u *undo) sourcesAfter(m folderMove) map[string]*pathEntry {
	sources := map[string]*pathEntry{}
	for _, move := range m.bothDirections() {
		for _, e := range append([]*pathEntry{u.entries[move.from]}, u.descendants(move.from)...) {
			if sources[e.path] == nil {
				sources[e.path] = &pathEntry{}
			}
			if e.current != nil || e.statErr != nil && e.after != nil {
				sources[move.to+e.path[len(move.from):]] = e
			}
		}
	}
	return sources
}

// appendUndone appends a journal entry saying that an undo left e's file at path. It appends nothing if an undo has yet to finish
// with e.
func (u *undo) appendUndone(lines []byte, path string, e *pathEntry) []byte {
	if _, isOpened := u.savedModes[e.path]; isOpened || e.undoPending {
		return lines
	}
	left := e.current.stampOrZero()
	if e.statErr != nil && e.after != nil {
		left = e.after.lastStamp
	}
	return journalEntry{Kind: kindUndone, Path: quote.Text(path), File: e.expectedFile().numberOrZero(), Stamp: &left}.appendTo(lines)
}

// renameSavedModes updates the paths in savedModes after a move.
func (u *undo) renameSavedModes(m folderMove) {
	moved := map[string]uint32{}
	for name, mode := range u.savedModes {
		for _, move := range m.bothDirections() {
			if hostpath.Within(name, move.from) {
				moved[move.to+name[len(move.from):]] = mode
				delete(u.savedModes, name)
			}
		}
	}
	maps.Copy(u.savedModes, moved)
}

// makeFolderFor recreates the missing folders above e.
func (u *undo) makeFolderFor(e *pathEntry) error {
	dir := e.parent
	if dir == nil || dir.current != nil {
		return nil
	}
	// Another move may have needed the folder too. A second attempt to create it would record it as missing in the undo's own history.
	if attr, err := u.tree.Stat(dir.path); err == nil && attr.IsDir() {
		return nil
	}
	if err := u.makeFolderFor(dir); err != nil {
		return err
	}
	return u.restore(dir)
}
