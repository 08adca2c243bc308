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
type trackedPath struct {
	// file is what the session left there, or nil.
	file *trackedFile
	// isNew says that nothing was there before.
	isNew bool
}

// tracked is a file that the journal has spoken of since the latest checkpoint.
type trackedFile struct {
	id vfs.FileID
	// born, where it is known, tells the file from a later one that has been given its id.
	birthTime timestamp
	number    int
	// left is how the session's latest change left it. Any other stamp is someone else's doing.
	lastStamp stamp
	// holders counts the changes and open files that refer to it, and active those that may be altering it right now.
	refCount, activeWriters int32
	// isWriting says that the journal has been told of a change, and not yet how it came out.
	writePending bool
	// isMapped says that it can be written unseen until the session ends.
	isMapped bool

	// isDescribed says that the journal has its earlier state. It is false for a file that the session made.
	hasInitialState bool
	priority        priority
	// original is set while its earlier content is nowhere but in the file itself.
	pendingBackup *backupLock
	// interimAt is the path at which someone else left this version, after the session had changed that path.
	interimPath string
	// keptSpace is what its content takes in the store.
	backupSpace int64
}

// original is locked while the content is being kept, which every other writer must wait for.
type backupLock struct{ sync.Mutex }

func (f *trackedFile) numberOrZero() int {
	if f == nil {
		return 0
	}
	return f.number
}

// The methods in this file need mu.

func (r *Recorder) newFile(attr *vfs.Attr) *trackedFile {
	r.lastNumber++
	f := &trackedFile{id: attr.FileID, number: r.lastNumber, lastStamp: stampOf(attr)}
	r.files[f.id] = f
	return f
}

// newClosedFile is newFile for one that the session has finished making.
func (r *Recorder) newClosedFile(attr *vfs.Attr) *trackedFile {
	f := r.newFile(attr)
	r.queue(journalEntry{Kind: kindLeft, File: f.number, Stamp: &f.lastStamp})
	return f
}

func (r *Recorder) forget(f *trackedFile) {
	if r.files[f.id] == f {
		delete(r.files, f.id)
	}
}

// track makes sure that the journal knows that path leads to the file that ref holds, and what that file is like.
// With no path it only looks the file up, and may find none.
func (r *Recorder) track(path string, ref tree.File) (*trackedFile, error) {
	attr, err := ref.Stat()
	if err != nil {
		return nil, err
	}
	f := r.findTracked(ref, &attr)
	known, isRecorded := r.names[path]
	if path == "" || f != nil && known.file == f {
		return f, nil
	}
	// A folder of the session's that holds someone else's file is described too, or that file would have nowhere to go back to.
	if dir, _ := vfs.Split(path); r.names[dir].isNew {
		delete(r.names, dir)
		r.trackFolder(dir)
	}
	if f == nil || !f.hasInitialState {
		f = r.trackExisting(path, ref, &attr)
		if isRecorded {
			f.interimPath = path
		}
	}
	r.names[path] = trackedPath{file: f}
	r.queue(journalEntry{Kind: kindWas, Path: quote.Text(path), File: f.number})
	return f, nil
}

// find gives the tracked file, unless someone else has changed it since the session did.
func (r *Recorder) findTracked(ref tree.File, attr *vfs.Attr) *trackedFile {
	f := r.files[attr.FileID]
	if f == nil || f.birthTime != (timestamp{}) && f.birthTime != timestampOf(ref.Born()) {
		return nil
	}
	if f.activeWriters == 0 && f.lastStamp != stampOf(attr) {
		r.queueStamp(f)
		r.forget(f)
		return nil
	}
	return f
}

func (r *Recorder) trackExisting(path string, ref tree.File, attr *vfs.Attr) *trackedFile {
	s := readFileState(r.tree, ref, attr)
	f := r.newFile(attr)
	f.birthTime = s.Born
	f.hasInitialState = true
	r.queue(journalEntry{Kind: kindFile, File: f.number, State: s})
	if !attr.IsRegular() {
		return f
	}
	f.pendingBackup = &backupLock{}
	f.priority = r.priorityOf(path, attr)
	if mayBeIndex(path) {
		r.queueIndexDigest(f, readIndexDigest(ref))
	}
	return f
}

// noteFolder keeps the time of a folder whose entries are about to change.
func (r *Recorder) trackFolder(path string) {
	if r.names[path].file != nil {
		return
	}
	if ref, err := r.tree.Ref(path); err == nil { // if not, the change itself will fail
		_, _ = r.track(path, ref)
		ref.Close()
	}
}

// noteFree is track for a path that leads nowhere.
func (r *Recorder) trackMissing(path string) {
	known, isRecorded := r.names[path]
	if !isRecorded || known.file != nil {
		r.names[path] = trackedPath{isNew: known.isNew || !isRecorded}
		r.queue(journalEntry{Kind: kindWas, Path: quote.Text(path)})
	}
}

// leave says what path leads to. A temporary that has come and gone is forgotten.
func (r *Recorder) queueNameResult(path string, f *trackedFile) {
	isNew := r.names[path].isNew
	if f == nil && isNew {
		delete(r.names, path)
	} else {
		r.names[path] = trackedPath{f, isNew}
	}
	r.queue(journalEntry{Kind: kindNow, Path: quote.Text(path), File: f.numberOrZero()})
}

func (r *Recorder) queueWriting(f *trackedFile) {
	if !f.writePending {
		f.writePending = true
		r.queue(journalEntry{Kind: kindWriting, File: f.number})
	}
}

// settle tells the journal how the session's changes to a file have come out.
func (r *Recorder) queueStamp(f *trackedFile) {
	if f.writePending {
		f.writePending = false
		delete(r.unstamped, f)
		r.queue(journalEntry{Kind: kindLeft, File: f.number, Stamp: &f.lastStamp})
	}
}

// git status replaces the index without staging anything. A digest of its entries tells that from a change.

func mayBeIndex(name string) bool { return path.Base(name) == "index" }

// stagedDigest gives "" for a file that is no git index.
func readIndexDigest(ref tree.File) string {
	if attr, err := ref.Stat(); err != nil || !attr.IsRegular() {
		return ""
	}
	opened, err := ref.OpenToRead()
	if err != nil {
		return ""
	}
	staged, isIndex := readIndexEntries(opened, nil)
	if !isIndex {
		return ""
	}
	return gitrepo.Digest(staged)
}

func (r *Recorder) queueIndexDigest(f *trackedFile, digest string) {
	if digest != "" {
		r.queue(journalEntry{Kind: kindStaged, File: f.number, Digest: digest})
	}
}
