package history

import (
	"iter"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// A folder that the session renamed goes back by one rename, before anything else is undone.
// If someone else has since changed a file in it, that file must stay where it is, and the rest goes back file by file.

// maxRounds bounds how often the journal is read again, which a move inside a moved folder takes.
const maxMoveRounds = 8

// folderMove takes a folder back to its earlier name. If another is there, the two change places.
type folderMove struct {
	from, to   string
	isExchange bool
}

// findFolderMoves gives moves of which none lies within another.
func (p *plan) findFolderMoves() (moves []folderMove) {
	// isEnd has the paths that the moves name, and isAbove the folders that hold those.
	isEnd, isAbove := map[string]bool{}, map[string]bool{}
	overlaps := func(name string) bool {
		for dir := name; dir != "."; dir = path.Dir(dir) {
			if isEnd[dir] {
				return true
			}
		}
		return isAbove[name]
	}
	for _, to := range p.sorted {
		if !to.wasDir() || to.before.currentPaths == nil || to.before.originalPathInUse() != nil {
			continue
		}
		from := to.before.currentPaths[0]
		if overlaps(from.path) || overlaps(to.path) || !p.canMoveWhole(from, to) {
			continue
		}
		moves = append(moves, folderMove{from.path, to.path, to.current != nil})
		for _, name := range []string{from.path, to.path} {
			isEnd[name] = true
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				isAbove[dir] = true
			}
		}
	}
	return moves
}

func (p *plan) canMoveWhole(from, to *pathEntry) bool {
	if from.expectedFile() != to.before && !from.undoPending || within(from.path, to.path) || within(to.path, from.path) || !p.canMakeFolderFor(to) {
		return false
	}
	for _, e := range slices.Concat([]*pathEntry{from, to}, p.descendants(from.path), p.descendants(to.path)) {
		if e.isChanged && (!e.isSelected || e.changedByOthers && !p.force && e.statErr == nil) {
			return false
		}
		if e.foundLater != nil && e.foundLater.writtenByOthers && !p.force {
			return false // someone else's file belongs at this very path
		}
	}
	return from.isSelected && to.isSelected && (to.current == nil || p.hasOnlyKnownPaths(to))
}

// canMakeFolderFor reports whether the folder above is there, or was removed and is to be made again.
func (p *plan) canMakeFolderFor(e *pathEntry) bool {
	dir := e.parent
	if dir == nil || dir.current != nil {
		return dir == nil || dir.isDirNow()
	}
	return dir.isPlanned && dir.wasDir() && dir.before.currentPaths == nil && p.canMakeFolderFor(dir)
}

// holdsOnlyKnown reports whether the journal knows all that is at and beneath a path.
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

// markExplained finds the entries that need nothing more than the move.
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

// afterMoves puts a step for each move before the others.
func prependMoveSteps(moves []folderMove, rest iter.Seq[Step]) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for _, m := range moves {
			if !yield(Step{Path: m.to, IsDir: true, Action: Restore, Note: "moved back from " + quote.Name(m.from+"/")}) {
				return
			}
		}
		rest(yield)
	}
}

// moveFolders makes the moves that it can, and then a plan for the rest.
func (u *undo) moveFolders(paths []string) (made []folderMove, err error) {
	for range maxMoveRounds {
		moves := u.findFolderMoves()
		if len(moves) == 0 {
			break
		}
		u.markFolders()
		isComplete := true
		for _, m := range moves {
			if u.moveFolder(m) != nil {
				isComplete = false // its files go back one by one
				continue
			}
			made = append(made, m)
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

func (u *undo) moveFolder(m folderMove) error {
	if err := u.makeFolderFor(u.entries[m.to]); err != nil {
		return err
	}
	var before, after, unchanged []byte
	// The rename changes the time of both folders above, which may have yet to move themselves.
	for _, dir := range []*pathEntry{u.entries[m.from].parent, u.entries[m.to].parent} {
		if dir != nil && !dir.changedByOthers && !u.isUsedSince(dir) {
			before = journalEntry{Kind: kindUndoing, Path: quote.Text(dir.path)}.appendTo(before)
		}
	}
	for path, source := range u.sourcesAfter(m) {
		e := u.entries[path]
		if e == nil {
			e = &pathEntry{}
			before = journalEntry{Kind: kindWas, Path: quote.Text(path)}.appendTo(before)
		}
		before = journalEntry{Kind: kindUndoing, Path: quote.Text(path)}.appendTo(before)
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
			_ = u.writeJournal(unchanged) // the rename's error is the better one
			return err
		}
		u.renameSavedModes(m)
		_ = u.writeJournal(after) // without it, the paths only count as unfinished
		return nil
	})
}

// sourcesAfter gives, for each path that a move affects, the entry whose file will be there.
func (u *undo) sourcesAfter(m folderMove) map[string]*pathEntry {
	sources := map[string]*pathEntry{}
	for _, move := range []pathPair{{m.from, m.to}, {m.to, m.from}} {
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

// appendUndone adds the fact that an undo has left a path with what e has, unless an undo has yet to finish with that.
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

// followOpened gives the opened folders their new paths.
func (u *undo) renameSavedModes(m folderMove) {
	moved := map[string]uint32{}
	for name, mode := range u.savedModes {
		for _, move := range []pathPair{{m.from, m.to}, {m.to, m.from}} {
			if within(name, move.from) {
				moved[move.to+name[len(move.from):]] = mode
				delete(u.savedModes, name)
			}
		}
	}
	maps.Copy(u.savedModes, moved)
}

func (u *undo) makeFolderFor(e *pathEntry) error {
	dir := e.parent
	if dir == nil || dir.current != nil {
		return nil
	}
	if err := u.makeFolderFor(dir); err != nil {
		return err
	}
	if err := u.restore(dir); err != unix.EEXIST { // another move may have needed it too
		return err
	}
	return nil
}
