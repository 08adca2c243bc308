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
const maxRounds = 8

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
		if !to.wasDir() || to.was.holders == nil || to.was.home() != nil {
			continue
		}
		from := to.was.holders[0]
		if overlaps(from.path) || overlaps(to.path) || !p.canMoveWhole(from, to) {
			continue
		}
		moves = append(moves, folderMove{from.path, to.path, to.now != nil})
		for _, name := range []string{from.path, to.path} {
			isEnd[name] = true
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				isAbove[dir] = true
			}
		}
	}
	return moves
}

func (p *plan) canMoveWhole(from, to *entry) bool {
	if from.expectedFile() != to.was && !from.isUndoing || within(from.path, to.path) || within(to.path, from.path) || !p.canMakeFolderFor(to) {
		return false
	}
	for _, e := range slices.Concat([]*entry{from, to}, p.beneath(from.path), p.beneath(to.path)) {
		if e.isChanged && (!e.isChosen || e.isForeign && !p.force && e.unseen == nil) {
			return false
		}
		if e.later != nil && e.later.isOthers && !p.force {
			return false // someone else's file belongs at this very path
		}
	}
	return from.isChosen && to.isChosen && (to.now == nil || p.holdsOnlyKnown(to))
}

// canMakeFolderFor reports whether the folder above is there, or was removed and is to be made again.
func (p *plan) canMakeFolderFor(e *entry) bool {
	dir := e.parent
	if dir == nil || dir.now != nil {
		return dir == nil || dir.isDirNow()
	}
	return dir.isTodo && dir.wasDir() && dir.was.holders == nil && p.canMakeFolderFor(dir)
}

// holdsOnlyKnown reports whether the journal knows all that is at and beneath a path.
func (p *plan) holdsOnlyKnown(e *entry) bool {
	if !e.isDirNow() {
		return true
	}
	isKnown := true
	err := p.tree.ReadDir(e.path, func(found vfs.Entry) bool {
		child := p.entries[vfs.Join(e.path, found.Name)]
		isKnown = child != nil && p.holdsOnlyKnown(child)
		return isKnown
	})
	return err == nil && isKnown
}

// markExplained finds the entries that need nothing more than the move.
func (p *plan) markExplained(m folderMove, isExplained map[*entry]bool) {
	for _, from := range append([]*entry{p.entries[m.from]}, p.beneath(m.from)...) {
		to := p.entries[m.to+from.path[len(m.from):]]
		if to == nil || to.was == nil {
			continue
		}
		isExplained[from] = from.was == nil
		hasEarlierFile := from.holds == to.was || from.unseen != nil && from.left == to.was
		isExplained[to] = hasEarlierFile && !to.was.isWritten && !to.isShared
	}
}

// afterMoves puts a step for each move before the others.
func afterMoves(moves []folderMove, rest iter.Seq[Step]) iter.Seq[Step] {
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
	for range maxRounds {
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
		u.plan = u.Snapshot.plan(paths)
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
	for _, dir := range []*entry{u.entries[m.from].parent, u.entries[m.to].parent} {
		if dir != nil && !dir.isForeign && !u.isUsedSince(dir) {
			before = fact{Fact: factUndoing, Path: quote.Text(dir.path)}.appendTo(before)
		}
	}
	for path, source := range u.sourcesAfter(m) {
		e := u.entries[path]
		if e == nil {
			e = &entry{}
			before = fact{Fact: factWas, Path: quote.Text(path)}.appendTo(before)
		}
		before = fact{Fact: factUndoing, Path: quote.Text(path)}.appendTo(before)
		after = u.appendUndone(after, path, source)
		unchanged = u.appendUndone(unchanged, path, e)
	}
	flags := uint32(unix.RENAME_NOREPLACE)
	if m.isExchange {
		flags = unix.RENAME_EXCHANGE
	}
	return u.recorded(u.recorder.Moving(Move{From: m.from, To: m.to, Exchange: m.isExchange}), func() error {
		if err := u.write(before); err != nil {
			return err
		}
		if err := u.renameInTree(m.from, m.to, flags); err != nil {
			_ = u.write(unchanged) // the rename's error is the better one
			return err
		}
		u.followOpened(m)
		_ = u.write(after) // without it, the paths only count as unfinished
		return nil
	})
}

// sourcesAfter gives, for each path that a move affects, the entry whose file will be there.
func (u *undo) sourcesAfter(m folderMove) map[string]*entry {
	sources := map[string]*entry{}
	for _, way := range []route{{m.from, m.to}, {m.to, m.from}} {
		for _, e := range append([]*entry{u.entries[way.from]}, u.beneath(way.from)...) {
			if sources[e.path] == nil {
				sources[e.path] = &entry{}
			}
			if e.now != nil || e.unseen != nil && e.left != nil {
				sources[way.to+e.path[len(way.from):]] = e
			}
		}
	}
	return sources
}

// appendUndone adds the fact that an undo has left a path with what e has, unless an undo has yet to finish with that.
func (u *undo) appendUndone(facts []byte, path string, e *entry) []byte {
	if _, isOpened := u.opened[e.path]; isOpened || e.isUndoing {
		return facts
	}
	left := e.now.ownStamp()
	if e.unseen != nil && e.left != nil {
		left = e.left.left
	}
	return fact{Fact: factUndone, Path: quote.Text(path), File: e.expectedFile().numberOrNone(), Stamp: &left}.appendTo(facts)
}

// followOpened gives the opened folders their new paths.
func (u *undo) followOpened(m folderMove) {
	moved := map[string]uint32{}
	for name, mode := range u.opened {
		for _, way := range []route{{m.from, m.to}, {m.to, m.from}} {
			if within(name, way.from) {
				moved[way.to+name[len(way.from):]] = mode
				delete(u.opened, name)
			}
		}
	}
	maps.Copy(u.opened, moved)
}

func (u *undo) makeFolderFor(e *entry) error {
	dir := e.parent
	if dir == nil || dir.now != nil {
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
