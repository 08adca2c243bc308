package history

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// Past is a session's history, set against the tree as it is now.
type Past struct {
	stateDir, id string
	shelf        shelf
	about        about
	tree         *tree.Tree
	// Warnings say what may be missing from it.
	Warnings []string

	entries map[string]*entry
	// sorted has each folder before what is in it.
	sorted  []*entry
	objects map[int]*object
	// found are the facts about versions that someone else wrote between the session's changes.
	found []*fact
	// undoing are the paths with which an earlier undo did not finish.
	undoing map[string]bool
	// opened holds the modes of the folders that this one has had to open to their owner.
	opened map[string]uint32
}

// entry is a path that the session has had to do with.
type entry struct {
	path string
	// was is what it first led to, and left what the session left there. nil is nothing.
	was, left *object
	// moving says that the journal ends before it tells how a change of the name came out.
	// moved says that one did.
	moving, moved bool

	now   *state // nil if nothing is there
	nowID vfs.FileID
	// holds is the earlier file that is there now, if one is.
	holds *object
	// unseen is why the path cannot be looked at.
	unseen error
	// changed says that it is not as it was, and foreign that it is not as the session left it either.
	changed, foreign bool
	parent           *entry
	children         []*entry
}

// object is a file that the journal speaks of.
type object struct {
	number int
	was    *state // nil for one that the session made
	left   stamp
	// writing says that the journal ends before it tells how a change of the file came out.
	writing, written bool
	lost             string

	// kept says that the store has its content. stray says that it has the file itself, by a
	// link that a crash left there.
	kept, stray bool
	// reused says that undo works on the file itself, and does not make it anew.
	reused bool
	// names first led to it, and holders do now.
	names, holders []*entry
}

// lazy reports whether the file's earlier content is nowhere but in the file itself, if there.
func (o *object) lazy() bool { return o.was.isRegular() && !o.kept }

// Open reads a session's history. The error is fs.ErrNotExist if it has none.
func Open(stateDir, id string, t *tree.Tree) (*Past, error) {
	p := &Past{stateDir: stateDir, id: id, shelf: shelfOf(stateDir, id), tree: t}
	var err error
	if p.about, err = p.shelf.about(); err != nil {
		return nil, err
	}
	return p, p.replay()
}

func (p *Past) replay() error {
	p.entries, p.objects, p.undoing, p.opened = map[string]*entry{}, map[int]*object{}, map[string]bool{}, map[string]uint32{}
	p.found = nil
	journal, err := os.Open(p.shelf.path(journalName))
	if err != nil {
		return fmt.Errorf("cannot read the history's journal: %v", err) //nolint:errorlint // the history does exist
	}
	defer journal.Close() //nolint:errcheck // only read
	damaged, err := readFacts(journal, p.take)
	if p.Warnings = nil; damaged > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("damaged lines were left out of the history's journal: %d", damaged))
	}
	if _, err := os.Lstat(p.shelf.path(incompleteName)); !errors.Is(err, os.ErrNotExist) {
		p.Warnings = append(p.Warnings, "history could not be written to the session's end, so later changes are missing; 'sandboxfs log' has them")
	}
	return err
}

func (p *Past) object(number int) *object {
	if number != 0 && p.objects[number] == nil {
		p.objects[number] = &object{number: number}
	}
	return p.objects[number]
}

func (p *Past) take(f *fact) bool {
	if f.Path == "" {
		return f.File != 0 && p.object(f.File).take(f)
	}
	name, o := string(f.Path), p.object(f.File)
	switch e := p.entries[name]; {
	case !filepath.IsLocal(name) || path.Clean(name) != name:
		return false
	case f.Fact == factUndoing || f.Fact == factUndone:
		p.undoing[name] = f.Fact == factUndoing
	case f.Fact == factWas && (o == nil || o.was != nil):
		p.entries[name] = &entry{path: name, was: o, left: o}
	case f.Fact == factFound && o != nil:
		p.found = append(p.found, f)
	case f.Fact == factMoving && e != nil:
		e.moving = true
	case f.Fact == factNow && e != nil:
		if e.left, e.moving, e.moved = o, false, e.moved || o != e.left; o == nil && e.was == nil {
			delete(p.entries, name)
		}
	default:
		return false
	}
	return true
}

func (o *object) take(f *fact) bool {
	switch {
	case f.Fact == factFile && f.State != nil && o.was == nil:
		o.was, o.left = f.State, f.State.own()
	case f.Fact == factFile && f.State != nil:
		// Someone else replaced its content before that was kept.
		o.was.Size, o.was.Mtime, o.was.Ctime, o.was.inode = f.State.Size, f.State.Mtime, f.State.Ctime, f.State.inode
	case f.Fact == factWriting:
		o.writing, o.written = true, true
	case f.Fact == factLeft && f.Stamp != nil:
		o.left, o.writing = *f.Stamp, false
	case f.Fact == factLost:
		o.lost = string(f.Reason)
	default:
		return false
	}
	return true
}

// arrange sorts the entries, and ties each to its folder and its earlier file.
func (p *Past) arrange() {
	p.sorted = slices.SortedFunc(maps.Values(p.entries), func(a, b *entry) int { return comparePaths(a.path, b.path) })
	for _, e := range p.sorted {
		if dir, _ := vfs.Split(e.path); e.path != "." && p.entries[dir] != nil {
			e.parent = p.entries[dir]
			e.parent.children = append(e.parent.children, e)
		}
		if e.was != nil {
			e.was.names = append(e.was.names, e)
		}
	}
}

func comparePaths(a, b string) int {
	switch {
	case a == b:
		return 0
	case a == ".":
		return -1
	case b == ".":
		return 1
	}
	return strings.Compare(a, b)
}

func within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return dir == "." || ok && (rest == "" || rest[0] == '/')
}

// among is true of any name if there are no paths.
func among(name string, paths []string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(dir string) bool { return within(name, dir) })
}

// Interim says where to find the versions that someone else wrote between two of the session's
// changes to a path. Undo goes back further, and neither it nor a patch would bring them back.
func (p *Past) Interim(paths []string) (messages []string) {
	for _, f := range p.found {
		if _, err := os.Lstat(p.shelf.kept(f.File)); err == nil && among(string(f.Path), paths) {
			messages = append(messages, fmt.Sprintf("someone else changed %s between the session's changes; their version is kept as %s",
				quote.Single(string(f.Path)), quote.Name(p.shelf.kept(f.File))))
		}
	}
	return messages
}

// Knows reports whether the session has had to do with path, or anything beneath it.
func (p *Past) Knows(path string) bool {
	for name := range p.entries {
		if within(name, path) {
			return true
		}
	}
	return false
}
