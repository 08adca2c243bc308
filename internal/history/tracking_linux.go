package history

import (
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// name is a path whose earlier state is in the journal.
type name struct {
	file *tracked // what the session left there, or nil
	made bool     // nothing was there at first
}

// tracked is a file that the session has had to do with.
type tracked struct {
	id     vfs.FileID
	number int
	left   stamp
	// busy counts the changes under way, and writing says that the journal knows of one.
	busy    int32
	writing bool
	// unseen says that one of them lasts until the session ends.
	unseen bool
	// described says that the journal has its earlier state.
	described bool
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
func (k *Keeper) track(path string, ref tree.File, removing bool) (*tracked, vfs.Attr, error) {
	attr, err := ref.Stat()
	f := k.files[attr.FileID]
	if err != nil || path == "" && f == nil {
		return nil, attr, err
	}
	known, recorded := k.names[path]
	if f == nil || f.busy == 0 && f.left != stampOf(&attr) {
		f = k.adopt(known.file, ref, &attr)
		// The session made this name, but what is about to go with it is someone else's work.
		recorded = recorded && (!known.made || !removing || f.described || attr.IsDir())
	}
	switch {
	case path == "":
	case !recorded:
		k.describe(f, ref, &attr)
		k.names[path] = name{file: f}
		k.note(fact{Fact: factWas, Path: quote.Text(path), File: f.number})
	case known.file != f:
		k.leave(path, f)
	}
	return f, attr, nil
}

// adopt tracks a file that is new to the session, or that someone else has changed. If it stands
// in the place of one whose content was not kept yet, its content is the earliest that is left.
func (k *Keeper) adopt(before *tracked, ref tree.File, attr *vfs.Attr) *tracked {
	f := before
	if f != nil && f.original != nil && f.busy == 0 && attr.IsRegular() {
		k.forget(f)
		f.id, f.left, k.files[attr.FileID] = attr.FileID, stampOf(attr), f
		k.note(fact{Fact: factFile, File: f.number, State: stateOf(k.tree, ref, attr)})
	} else {
		f = k.newFile(attr)
	}
	k.note(fact{Fact: factLeft, File: f.number, Stamp: &f.left})
	return f
}

func (k *Keeper) describe(f *tracked, ref tree.File, attr *vfs.Attr) {
	if f.described {
		return
	}
	if f.described = true; attr.IsRegular() {
		f.original = &original{}
	}
	k.note(fact{Fact: factFile, File: f.number, State: stateOf(k.tree, ref, attr)})
}

// noteFolder keeps the time of a folder whose entries are about to change.
func (k *Keeper) noteFolder(path string) {
	if known := k.names[path]; known.file != nil {
		return
	}
	if ref, err := k.tree.Ref(path); err == nil { // if not, the change itself will fail
		_, _, _ = k.track(path, ref, false)
		ref.Close()
	}
}

// noteFree is track for a path that leads nowhere.
func (k *Keeper) noteFree(path string) {
	if _, recorded := k.names[path]; !recorded {
		k.names[path] = name{made: true}
		k.note(fact{Fact: factWas, Path: quote.Text(path)})
	}
}

// leave says what path leads to. A temporary that has come and gone is forgotten.
func (k *Keeper) leave(path string, f *tracked) {
	if known := k.names[path]; f == nil && known.made {
		delete(k.names, path)
	} else {
		k.names[path] = name{f, known.made}
	}
	k.note(fact{Fact: factNow, Path: quote.Text(path), File: f.numberOrNone()})
}
