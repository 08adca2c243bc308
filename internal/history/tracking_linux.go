package history

import (
	"path"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// name is a path that the journal has spoken of since the latest checkpoint.
type name struct {
	// file is what the session left there, or nil.
	file *tracked
	// isNew says that nothing was there before.
	isNew bool
}

// tracked is a file that the journal has spoken of since the latest checkpoint.
type tracked struct {
	id vfs.FileID
	// born, where it is known, tells the file from a later one that has been given its id.
	born   instant
	number int
	// left is how the session's latest change left it. Any other stamp is someone else's doing.
	left stamp
	// holders counts the changes and open files that refer to it, and active those that may be altering it right now.
	holders, active int32
	// isWriting says that the journal has been told of a change, and not yet how it came out.
	isWriting bool
	// isMapped says that it can be written unseen until the session ends.
	isMapped bool

	// isDescribed says that the journal has its earlier state. It is false for a file that the session made.
	isDescribed bool
	priority    priority
	// original is set while its earlier content is nowhere but in the file itself.
	original *original
	// interimAt is the path at which someone else left this version, after the session had changed that path.
	interimAt string
	// keptSpace is what its content takes in the store.
	keptSpace int64
}

// original is locked while the content is being kept, which every other writer must wait for.
type original struct{ sync.Mutex }

func (f *tracked) numberOrNone() int {
	if f == nil {
		return 0
	}
	return f.number
}

// The methods in this file need mu.

func (r *Recorder) newFile(attr *vfs.Attr) *tracked {
	r.lastNumber++
	f := &tracked{id: attr.FileID, number: r.lastNumber, left: stampOf(attr)}
	r.files[f.id] = f
	return f
}

// newClosedFile is newFile for one that the session has finished making.
func (r *Recorder) newClosedFile(attr *vfs.Attr) *tracked {
	f := r.newFile(attr)
	r.note(fact{Fact: factLeft, File: f.number, Stamp: &f.left})
	return f
}

func (r *Recorder) forget(f *tracked) {
	if r.files[f.id] == f {
		delete(r.files, f.id)
	}
}

// track makes sure that the journal knows that path leads to the file that ref holds, and what that file is like.
// With no path it only looks the file up, and may find none.
func (r *Recorder) track(path string, ref tree.File) (*tracked, error) {
	attr, err := ref.Stat()
	if err != nil {
		return nil, err
	}
	f := r.find(ref, &attr)
	known, isRecorded := r.names[path]
	if path == "" || f != nil && known.file == f {
		return f, nil
	}
	// A folder of the session's that holds someone else's file is described too, or that file would have nowhere to go back to.
	if dir, _ := vfs.Split(path); r.names[dir].isNew {
		delete(r.names, dir)
		r.noteFolder(dir)
	}
	if f == nil || !f.isDescribed {
		f = r.describe(path, ref, &attr)
		if isRecorded {
			f.interimAt = path
		}
	}
	r.names[path] = name{file: f}
	r.note(fact{Fact: factWas, Path: quote.Text(path), File: f.number})
	return f, nil
}

// find gives the tracked file, unless someone else has changed it since the session did.
func (r *Recorder) find(ref tree.File, attr *vfs.Attr) *tracked {
	f := r.files[attr.FileID]
	if f == nil || f.born != (instant{}) && f.born != instantOf(ref.Born()) {
		return nil
	}
	if f.active == 0 && f.left != stampOf(attr) {
		r.settle(f)
		r.forget(f)
		return nil
	}
	return f
}

func (r *Recorder) describe(path string, ref tree.File, attr *vfs.Attr) *tracked {
	s := stateOf(r.tree, ref, attr)
	f := r.newFile(attr)
	f.born = s.Born
	f.isDescribed = true
	r.note(fact{Fact: factFile, File: f.number, State: s})
	if !attr.IsRegular() {
		return f
	}
	f.original = &original{}
	f.priority = r.priorityOf(path, attr)
	if mayBeIndex(path) {
		r.noteStaged(f, stagedDigest(ref))
	}
	return f
}

// noteFolder keeps the time of a folder whose entries are about to change.
func (r *Recorder) noteFolder(path string) {
	if r.names[path].file != nil {
		return
	}
	if ref, err := r.tree.Ref(path); err == nil { // if not, the change itself will fail
		_, _ = r.track(path, ref)
		ref.Close()
	}
}

// noteFree is track for a path that leads nowhere.
func (r *Recorder) noteFree(path string) {
	known, isRecorded := r.names[path]
	if !isRecorded || known.file != nil {
		r.names[path] = name{isNew: known.isNew || !isRecorded}
		r.note(fact{Fact: factWas, Path: quote.Text(path)})
	}
}

// leave says what path leads to. A temporary that has come and gone is forgotten.
func (r *Recorder) leave(path string, f *tracked) {
	isNew := r.names[path].isNew
	if f == nil && isNew {
		delete(r.names, path)
	} else {
		r.names[path] = name{f, isNew}
	}
	r.note(fact{Fact: factNow, Path: quote.Text(path), File: f.numberOrNone()})
}

func (r *Recorder) noteWriting(f *tracked) {
	if !f.isWriting {
		f.isWriting = true
		r.note(fact{Fact: factWriting, File: f.number})
	}
}

// settle tells the journal how the session's changes to a file have come out.
func (r *Recorder) settle(f *tracked) {
	if f.isWriting {
		f.isWriting = false
		delete(r.unsettled, f)
		r.note(fact{Fact: factLeft, File: f.number, Stamp: &f.left})
	}
}

// git status replaces the index without staging anything. A digest of its entries tells that from a change.

func mayBeIndex(name string) bool { return path.Base(name) == "index" }

// stagedDigest gives "" for a file that is no git index.
func stagedDigest(ref tree.File) string {
	if attr, err := ref.Stat(); err != nil || !attr.IsRegular() {
		return ""
	}
	opened, err := ref.OpenToRead()
	if err != nil {
		return ""
	}
	staged, isIndex := readStaged(opened, nil)
	if !isIndex {
		return ""
	}
	return gitrepo.Digest(staged)
}

func (r *Recorder) noteStaged(f *tracked, digest string) {
	if digest != "" {
		r.note(fact{Fact: factStaged, File: f.number, Digest: digest})
	}
}
