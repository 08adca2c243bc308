package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// maxNumber is more files than a journal has room to speak of.
const maxNumber = maxJournal / 32

// replay reads a journal, from its start or from a checkpoint.
type replay struct {
	Part
	since int
	// stopsAtChange ends the reading once sawChange is set: when a file that was there has lost its name.
	stopsAtChange, sawChange bool

	entries  map[string]*entry
	warnings []string
	// unfinished are the paths with no entry that an undo has not finished with: other names of its files.
	unfinished map[string]bool
	// objects are by number. Two numbers lead to one object if they have proved to be the same file.
	objects []*object
	// earlier has the files that are not the session's work. It is nil until a path is described twice, or a checkpoint passes.
	earlier map[inode]*object
	// interim are the versions that someone else wrote between two of the session's changes.
	interim []interimVersion
}

type interimVersion struct {
	path string
	*object
}

func newReplay(p Part, since int) *replay {
	return &replay{Part: p, since: since, entries: map[string]*entry{}, unfinished: map[string]bool{}}
}

func (r *replay) run() error {
	damaged := 0
	isInView := r.since == 0
	err := r.readJournal(func(line []byte) bool {
		if !isInView && checkpointIn(line) < r.since {
			return true
		}
		isInView = true
		var f fact
		if json.Unmarshal(line, &f) != nil || !r.take(&f) {
			damaged++
		}
		return !r.stopsAtChange || !r.sawChange
	})
	if damaged > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf("damaged lines were left out of the history's journal: %d", damaged))
	}
	if _, err := os.Lstat(r.store.path(incompleteName)); !errors.Is(err, os.ErrNotExist) {
		r.warnings = append(r.warnings, "history could not be written to the session's end, so later changes are missing; 'sandboxfs log' has them")
	}
	return err
}

// hasChanges goes by the facts that have been read so far.
func (r *replay) hasChanges() bool {
	if r.sawChange {
		return true
	}
	for _, e := range r.entries {
		if e.wasChangedBySession() {
			return true
		}
	}
	return false
}

// lastCheckpointWithChanges reads each stretch between two checkpoints by itself, in one pass.
func (r *replay) lastCheckpointWithChanges() (last int) {
	current := 0
	endStretch := func(next int) {
		if r.hasChanges() {
			last = current
		}
		current = next
		r.sawChange = false
		r.entries = map[string]*entry{}
		r.earlier = map[inode]*object{}
	}
	_ = r.readJournal(func(line []byte) bool { // reading the changes will report it
		var f fact
		if number := checkpointIn(line); number > 0 {
			endStretch(number)
		} else if current > 0 && !r.sawChange && json.Unmarshal(line, &f) == nil {
			r.take(&f)
		}
		return true
	})
	endStretch(0)
	return last
}

func (r *replay) object(number int) *object {
	if number == 0 {
		return nil
	}
	if missing := number + 1 - len(r.objects); missing > 0 {
		r.objects = append(r.objects, make([]*object, missing)...)
	}
	if r.objects[number] == nil {
		r.objects[number] = &object{number: number}
	}
	return r.objects[number]
}

// take reports whether the fact makes sense.
func (r *replay) take(f *fact) bool {
	name := string(f.Path)
	switch {
	case f.Fact == factCheckpoint:
		r.indexEarlier()
		return true
	case f.File < 0 || f.File > maxNumber:
		return false
	case name == "":
		return f.File != 0 && r.object(f.File).take(f)
	case !filepath.IsLocal(name) || path.Clean(name) != name:
		return false
	case f.Fact == factWas || f.Fact == factFound:
		return r.takeFinding(name, r.object(f.File))
	}
	e := r.entries[name]
	if e == nil {
		if f.Fact == factUndoing {
			r.unfinished[name] = true
		} else {
			delete(r.unfinished, name)
		}
		// An undo of more than this view covers speaks of paths that it lacks.
		return r.since > 0 || f.Fact == factUndoing || f.Fact == factUndone
	}
	switch f.Fact {
	case factMoving:
		e.isMoving = true
	case factNow:
		r.takeMove(e, r.object(f.File))
	case factUndoing:
		e.isUndoing = true
	case factUndone:
		e.takeUndone(f.Stamp)
		e.undoneWith = r.object(f.File)
		e.undoneStaged = f.Digest
	default:
		return false
	}
	return true
}

func (o *object) take(f *fact) bool {
	switch {
	case f.Fact == factFile && f.State != nil && o.was == nil:
		o.was = f.State
		o.left = f.State.own()
	case f.Fact == factFile && f.State != nil:
		// In version 1, someone else has replaced its content before that was kept.
		o.was.Size = f.State.Size
		o.was.Mtime = f.State.Mtime
		o.was.Ctime = f.State.Ctime
		o.was.inode = f.State.inode
	case f.Fact == factStaged:
		o.staged = f.Digest
	case f.Fact == factWriting:
		o.isWriting = true
		o.isWritten = true
	case f.Fact == factLeft && f.Stamp != nil:
		o.left = *f.Stamp
		o.isWriting = false
	case f.Fact == factLost:
		// What is kept under a later number is no longer its earlier content.
		o.lost = string(f.Reason)
		o.aliases = slices.DeleteFunc(o.aliases, func(number int) bool { return number >= f.File })
	default:
		return false
	}
	return true
}

func (r *replay) takeMove(e *entry, to *object) {
	if to != e.left {
		e.hasMoved = true
		e.undoneAs = nil
		r.sawChange = r.sawChange || e.was != nil && !mayBeIndex(e.path)
	}
	e.left = to
	e.isMoving = false
	if to == nil && e.was == nil && !e.isRevisited {
		delete(r.entries, e.path) // a temporary
	}
}

// takeUndone gets no stamp from version 1.
func (e *entry) takeUndone(left *stamp) {
	e.isUndoing = false
	e.undoneAs = left
	if left != nil && left.Mode != 0 && e.left != nil {
		e.left.undoneAs = left
	}
	if left == nil || *left != e.was.earlierStamp() {
		return
	}
	// The undo went all the way back, past what others had written.
	e.wasRemovedByOthers = false
	if !e.later.isFolder() {
		e.later = nil
	}
	if e.was != nil {
		e.was.successor = nil
	}
}

// takeFinding is for the session finding a file, or nothing, at a path.
func (r *replay) takeFinding(name string, found *object) bool {
	if found != nil && found.was == nil {
		return false
	}
	if e := r.entries[name]; e != nil {
		r.revisit(e, found)
		return true
	}
	if known := r.sameFile(found); known != nil && known != found && known.mayBe(found.left) {
		found = r.merge(found, known) // another name of a file from before a checkpoint
	}
	r.markEarlier(found)
	r.entries[name] = &entry{path: name, was: found, left: found}
	return true
}

func (r *replay) markEarlier(o *object) {
	if o == nil {
		return
	}
	o.isFound = true
	o.isEarlier = true
	if r.earlier != nil {
		r.earlier[o.was.inode] = o
	}
}

// indexEarlier is put off until it is needed, as it takes memory for each file.
func (r *replay) indexEarlier() {
	if r.earlier != nil {
		return
	}
	r.earlier = map[inode]*object{}
	for _, o := range r.objects {
		if o != nil && o.isEarlier {
			r.earlier[o.was.inode] = o
		}
	}
}
