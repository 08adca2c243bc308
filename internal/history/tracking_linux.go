package history

import (
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// name is a path whose earlier state is in the journal.
type name struct {
	// first is what was there at first, and file what the session left there. nil is nothing.
	first, file *tracked
}

func (n name) made() bool { return n.first == nil }

// tracked is a file that the session has had to do with.
type tracked struct {
	id vfs.FileID
	// born, where it is known, tells the file from a later one that has been given its id.
	born   instant
	number int
	left   stamp
	// busy counts the changes under way, and writing says that the journal knows of one.
	busy    int32
	writing bool
	// unseen says that one of them lasts until the session ends.
	unseen bool
	// was is set if the journal has its earlier state, which it had at the path from.
	was  *stamp
	from string
	// interim says that this state is someone else's version of from, which the session had already changed.
	interim bool
	// original is set while its earlier content is nowhere but in the file itself.
	original *original
}

// original is locked while the content is being kept, which every other writer must wait for.
type original struct{ sync.Mutex }

func (f *tracked) numberOrNone() int {
	if f == nil {
		return 0
	}
	return f.number
}

// The methods below need mu.

func (k *Keeper) newFile(attr *vfs.Attr) *tracked {
	k.numbered++
	f := &tracked{id: attr.FileID, number: k.numbered, left: stampOf(attr)}
	k.files[f.id] = f
	return f
}

func (k *Keeper) forget(f *tracked) {
	if k.files[f.id] == f {
		delete(k.files, f.id)
	}
}

// track makes sure that the journal knows what path first led to, and that it now leads
// to the file that ref holds. With no path it is only about the file, and may find none.
func (k *Keeper) track(path string, ref tree.File, removing bool) (*tracked, error) {
	attr, err := ref.Stat()
	f := k.files[attr.FileID]
	if f != nil && f.born != (instant{}) && f.born != instantOf(ref.Born()) {
		f = nil
	}
	if err != nil || path == "" && f == nil {
		return nil, err
	}
	known, recorded := k.names[path]
	foreign := f == nil || f.busy == 0 && f.left != stampOf(&attr)
	if foreign {
		f = k.adopt(k.forerunner(f, path), ref, &attr)
	}
	foreign = foreign && f.was == nil && !attr.IsDir()
	switch {
	case path == "":
		return f, nil
	// In the second case the session made this name, but what is about to go with it is someone else's work.
	case !recorded || foreign && known.made() && removing:
		k.noteFirst(path, f, ref, &attr)
		return f, nil
	case foreign && attr.IsRegular() && !known.first.keptAs(f.left):
		k.describe(f, path, ref, &attr)
		f.interim = true
		k.note(fact{Fact: factFound, Path: quote.Text(path), File: f.number})
	}
	if known.file != f {
		k.leave(path, f)
	}
	return f, nil
}

// keptAs reports whether a file with this stamp is only f's earlier state again, as after an undo.
func (f *tracked) keptAs(s stamp) bool { return f != nil && f.original == nil && *f.was == s }

// forerunner gives the file whose content was not kept yet, and has now given way to someone
// else's: the very same file, or else the one that the session left at path.
func (k *Keeper) forerunner(same *tracked, path string) *tracked {
	if same != nil && same.original != nil {
		return same
	}
	f := k.names[path].file
	if f == nil || f.original == nil || f.busy > 0 {
		return nil
	}
	// If an undo or a person has put its first name back, what is at path has nothing to do with it.
	if attr, err := k.tree.Stat(f.from); err == nil && f.from != path {
		if left := k.names[f.from].file; left == nil || left.id != attr.FileID {
			return nil
		}
	}
	return f
}

// adopt tracks a file that is new to the session, or that someone else has changed.
// If it has a forerunner, its content is the earliest that is left of that.
func (k *Keeper) adopt(f *tracked, ref tree.File, attr *vfs.Attr) *tracked {
	if f != nil && attr.IsRegular() {
		k.forget(f)
		f.id, f.left, k.files[attr.FileID] = attr.FileID, stampOf(attr), f
		k.noteState(f, ref, attr)
	} else {
		f = k.newFile(attr)
	}
	k.note(fact{Fact: factLeft, File: f.number, Stamp: &f.left})
	return f
}

func (k *Keeper) noteFirst(path string, f *tracked, ref tree.File, attr *vfs.Attr) {
	// A folder of the session's that holds someone else's work counts as theirs, or that would have nowhere to go back to.
	dir, _ := vfs.Split(path)
	if known, recorded := k.names[dir]; recorded && known.made() {
		delete(k.names, dir)
		k.noteFolder(dir)
	}
	k.describe(f, path, ref, attr)
	k.names[path], f.interim = name{f, f}, false
	k.note(fact{Fact: factWas, Path: quote.Text(path), File: f.number})
}

func (k *Keeper) describe(f *tracked, path string, ref tree.File, attr *vfs.Attr) {
	if f.was != nil {
		return
	}
	if f.from = path; attr.IsRegular() {
		f.original = &original{}
	}
	k.noteState(f, ref, attr)
}

func (k *Keeper) noteState(f *tracked, ref tree.File, attr *vfs.Attr) {
	s := stateOf(k.tree, ref, attr)
	f.was, f.born = new(s.stamp), s.Born
	k.note(fact{Fact: factFile, File: f.number, State: s})
}

// noteFolder keeps the time of a folder whose entries are about to change.
func (k *Keeper) noteFolder(path string) {
	if known := k.names[path]; known.file != nil {
		return
	}
	if ref, err := k.tree.Ref(path); err == nil { // if not, the change itself will fail
		_, _ = k.track(path, ref, false)
		ref.Close()
	}
}

// noteFree is track for a path that leads nowhere.
func (k *Keeper) noteFree(path string) {
	if _, recorded := k.names[path]; !recorded {
		k.names[path] = name{}
		k.note(fact{Fact: factWas, Path: quote.Text(path)})
	}
}

// leave says what path leads to. A temporary that has come and gone is forgotten.
func (k *Keeper) leave(path string, f *tracked) {
	if known := k.names[path]; f == nil && known.made() {
		delete(k.names, path)
	} else {
		k.names[path] = name{known.first, f}
	}
	k.note(fact{Fact: factNow, Path: quote.Text(path), File: f.numberOrNone()})
}
