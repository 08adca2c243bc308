package history

import (
	"path"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// trackedPath is the state of a path that the journal has mentioned since the latest checkpoint.
type trackedPath struct {
	// file is what the session left there, or nil.
	file *trackedFile
	// isNew is set if nothing was at the path before the session changed it.
	isNew bool
}

// trackedFile is a file that the journal has mentioned since the latest checkpoint.
type trackedFile struct {
	id vfs.FileID
	// birthTime, if known, tells the file from a later one that reuses its id.
	birthTime timestamp
	number    int
	// lastStamp is the file's stamp after the session's latest change. Any other stamp means that someone else has changed it.
	lastStamp stamp
	// refCount counts the changes and open files that refer to the file, and activeWriters those that may be changing it right now.
	refCount, activeWriters int32
	// writePending is set if the journal has announced a change to the file, and does not have the result yet.
	writePending bool
	// isMapped is set if the file may be written through a memory mapping until the session ends.
	isMapped bool

	// hasInitialState is set if the journal has the file's earlier metadata. It is false for a file that the session made.
	hasInitialState bool
	priority        priority
	// pendingBackup is non-nil while the file's earlier content has not been backed up.
	pendingBackup *backupLock
	// interimPath is the path at which someone else left this version, after the session had changed that path.
	interimPath string
	// backupSpace is the space that the file's backup takes in the store.
	backupSpace int64
}

// backupLock is held while a file is being backed up, so that every other writer waits for the backup.
type backupLock struct{ sync.Mutex }

func (f *trackedFile) numberOrZero() int {
	if f == nil {
		return 0
	}
	return f.number
}

// The Recorder's methods in this file must be called with mu held.

func (r *Recorder) newFile(attr *vfs.Attr) *trackedFile {
	r.lastNumber++
	f := &trackedFile{id: attr.FileID, number: r.lastNumber, lastStamp: stampOf(attr)}
	r.files[f.id] = f
	return f
}

// newClosedFile is newFile for a file that the session has finished creating, so its stamp is journaled at once.
func (r *Recorder) newClosedFile(attr *vfs.Attr) *trackedFile {
	f := r.newFile(attr)
	r.queue(journalEntry{Kind: kindWriteResult, File: f.number, Stamp: &f.lastStamp})
	return f
}

func (r *Recorder) forget(f *trackedFile) {
	if r.files[f.id] == f {
		delete(r.files, f.id)
	}
}

// track makes sure that the journal has the metadata of the open file ref, and that path leads to it. If path is "", it only looks
// the file up, and returns nil if the file is not tracked.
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
	// If someone else has put this file in a folder that the session made, describe the folder too. Undo must keep the folder, or the
	// file could not be restored.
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
	r.queue(journalEntry{Kind: kindPathFound, Path: quote.Text(path), File: f.number})
	return f, nil
}

// findTracked returns the tracked file for ref. It returns nil if there is none, or if someone else has changed the file since the
// session did.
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

// trackExisting starts tracking a file that the session has found, and journals its metadata.
func (r *Recorder) trackExisting(path string, ref tree.File, attr *vfs.Attr) *trackedFile {
	s := readFileState(r.tree, ref, attr)
	f := r.newFile(attr)
	f.birthTime = s.Born
	f.hasInitialState = true
	r.queue(journalEntry{Kind: kindFileState, File: f.number, State: s})
	if !attr.IsRegular() {
		return f
	}
	f.pendingBackup = &backupLock{}
	f.priority = r.priorityOf(path, attr)
	if mayBeGitIndex(path) {
		r.queueIndexDigest(f, readIndexDigest(ref))
	}
	return f
}

// trackFolder journals the metadata of a folder whose entries are about to change, so that undo can restore its mtime.
func (r *Recorder) trackFolder(path string) {
	if r.names[path].file != nil {
		return
	}
	if ref, err := r.tree.Ref(path); err == nil { // on an error, the change itself will fail
		_, _ = r.track(path, ref)
		ref.Close()
	}
}

// trackMissing journals that nothing is at path.
func (r *Recorder) trackMissing(path string) {
	known, isRecorded := r.names[path]
	if !isRecorded || known.file != nil {
		r.names[path] = trackedPath{isNew: known.isNew || !isRecorded}
		r.queue(journalEntry{Kind: kindPathFound, Path: quote.Text(path)})
	}
}

// queueNameResult journals that path now leads to f, which may be nil. A path that the session created and removed is no longer
// tracked.
func (r *Recorder) queueNameResult(path string, f *trackedFile) {
	isNew := r.names[path].isNew
	if f == nil && isNew {
		delete(r.names, path)
	} else {
		r.names[path] = trackedPath{file: f, isNew: isNew}
	}
	r.queue(journalEntry{Kind: kindPathResult, Path: quote.Text(path), File: f.numberOrZero()})
}

// queueWriting journals that a file is about to change, unless an earlier announcement still has no result.
func (r *Recorder) queueWriting(f *trackedFile) {
	if !f.writePending {
		f.writePending = true
		r.queue(journalEntry{Kind: kindWriting, File: f.number})
	}
}

// queueStamp journals the file's stamp as the result of the announced changes.
func (r *Recorder) queueStamp(f *trackedFile) {
	if f.writePending {
		f.writePending = false
		delete(r.unstamped, f)
		r.queue(journalEntry{Kind: kindWriteResult, File: f.number, Stamp: &f.lastStamp})
	}
}

// mayBeGitIndex reports whether a file has the name of git's index. git status rewrites the index without staging anything, so
// history compares an index by a digest of its entries.

func mayBeGitIndex(name string) bool { return path.Base(name) == "index" }

// readIndexDigest returns the digest of a git index's entries, or "" if the file is not a git index.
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
		r.queue(journalEntry{Kind: kindIndexDigest, File: f.number, Digest: digest})
	}
}
