package staging

import (
	"cmp"
	"io"
	"os"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// WriteTxn is what one handle has written to a guarded file, until it is closed or another handle writes.
// All the file's writing handles share the struct, and Begin readies it for each transaction.
type WriteTxn struct {
	// The lock guards all below, and every method needs it. It is held from the guards'
	// look at a write until that is in the file, so that two halves of a secret cannot pass each other.
	sync.Mutex

	// Author is the handle that has written, or nil.
	Author any
	// Size is how long the author has left the file.
	Size int64
	// Creation is nil unless the transaction created the file.
	Creation *Creation
	// IsCopy says that copy_file_range has been tried into the file.
	IsCopy bool

	file    lazyReader
	isBegun bool
	before  preImage
	// isTruncatedAtOpen says that it began with O_TRUNC.
	isTruncatedAtOpen bool
	// hasOtherWriter says that a rollback would take someone else's work too.
	hasOtherWriter bool
	pending        *guard.PendingWrite

	users int // guarded by WriteTxns.mu instead
}

// Creation describes a new file.
type Creation struct {
	// Replaced is the file that had the name until just before, or nil.
	Replaced *UnlinkedFile
	// IsAnonymous says that it was opened as mkstemp does.
	IsAnonymous bool
	IsByGit     bool
}

// lazyReader reads a file that the sandbox may have opened only to write.
type lazyReader struct {
	ref    tree.File
	opened *os.File
}

func (r *lazyReader) ReadAt(buf []byte, offset int64) (n int, err error) {
	if r.opened == nil {
		if r.opened, err = r.ref.OpenAsOwner(); err != nil {
			return 0, err
		}
	}
	return r.opened.ReadAt(buf, offset)
}

// ReachThrough gives the transaction a descriptor of its file, which must stay open until Unlock.
func (t *WriteTxn) ReachThrough(file tree.File) { t.file.ref = file }

// Reader reads the file as it is now.
func (t *WriteTxn) Reader() io.ReaderAt { return &t.file }

// IsBegun reports whether Begin has been called since the last Commit.
func (t *WriteTxn) IsBegun() bool { return t.isBegun }

// Begin takes the file as it is now for its earlier content.
func (t *WriteTxn) Begin(attr *vfs.Attr) {
	t.Commit()
	t.isBegun = true
	t.Size = attr.Size
	t.before = preImage{attr: *attr, live: &t.file}
}

// Commit lets what has been written stand.
func (t *WriteTxn) Commit() {
	t.before.close()
	t.Replaced().Close()
	t.before = preImage{}
	t.Author = nil
	t.Creation = nil
	t.pending = nil
	t.isBegun = false
	t.isTruncatedAtOpen = false
	t.hasOtherWriter = false
}

// Replaced is the file whose name a new one has taken, or nil.
func (t *WriteTxn) Replaced() *UnlinkedFile {
	if t.Creation == nil {
		return nil
	}
	return t.Creation.Replaced
}

// NoteSize is told the file's size before each write. Another than the author left means that someone else has written.
func (t *WriteTxn) NoteSize(size int64) { t.hasOtherWriter = t.hasOtherWriter || size != t.Size }

// NoteTruncationAtOpen is for O_TRUNC.
func (t *WriteTxn) NoteTruncationAtOpen() { t.isTruncatedAtOpen = true }

// EarlierSize is the file's size when the transaction began.
func (t *WriteTxn) EarlierSize() int64 { return t.before.attr.Size }

// SaveRange keeps what a write is about to overwrite, in a nameless file in spoolDir.
func (t *WriteTxn) SaveRange(spoolDir string, from, to int64) error {
	return t.before.save(spoolDir, from, to)
}

// Describe gives the transaction as the guards of path see it.
func (t *WriteTxn) Describe(a *authz.Authorizer, path string) *guard.PendingWrite {
	replaced := t.Replaced()
	if t.pending == nil {
		t.pending = &guard.PendingWrite{Unreadable: !a.IsFullyReadable(path), Checkout: replaced != nil && t.Creation.IsByGit}
		if replaced != nil {
			t.pending.Earlier = replaced.Content
		} else if t.EarlierSize() > 0 {
			t.pending.Earlier = t.before.content
		}
		t.pending.Siblings = func(yield func(string, *io.SectionReader) bool) {
			switch {
			case t.EarlierSize() > 0 || t.Replaced() != nil || t.IsCopy:
			case t.Creation != nil && t.Creation.IsAnonymous:
				a.AllSiblings(path)(yield)
			default:
				a.SiblingsNamedLike(path)(yield)
			}
		}
	}
	t.pending.Extends = replaced == nil && t.before.spool == nil
	return t.pending
}

// IsDestructive reports whether stopping here would leave less than there was, or an empty new file.
func (t *WriteTxn) IsDestructive() bool {
	return t.before.spool != nil || t.Replaced() != nil || t.Creation != nil && t.Size == 0
}

// CanRollBack is false once someone else's work is in the file.
func (t *WriteTxn) CanRollBack(path string) bool {
	t.hasOtherWriter = t.hasOtherWriter || t.isDatabase(path)
	return !t.hasOtherWriter
}

// isDatabase recognises SQLite's files. SQLite repairs them itself after a failed write,
// and a rollback would lose what it has committed. It never opens one with O_TRUNC.
func (t *WriteTxn) isDatabase(path string) bool {
	if t.isTruncatedAtOpen {
		return false
	}
	const magic = "SQLite format 3\x00"
	start := make([]byte, len(magic))
	_, _ = t.file.ReadAt(start, 0) // a file that cannot be read is no database
	return vfs.IsJournal(path) || string(start) == magic && t.EarlierSize() <= t.Size && t.Replaced() == nil
}

// RestoreContent gives the file the content and the time that it had when the transaction began.
func (t *WriteTxn) RestoreContent(file tree.WritableFile) error {
	opened, err := file.OpenAsOwnerToWrite()
	if err != nil {
		return err
	}
	err = cmp.Or(t.before.restore(opened), opened.Close())
	_ = file.SetTimes(nil, &t.before.attr.Mtime) // only its owner may
	return err
}

// WriteTxns has the transaction of each guarded file that is open for writing. It is safe for concurrent use.
type WriteTxns struct {
	mu     sync.Mutex
	byFile map[vfs.FileID]*WriteTxn
}

// Join gives a file's transaction to one more handle.
func (t *WriteTxns) Join(id vfs.FileID) *WriteTxn {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byFile == nil {
		t.byFile = map[vfs.FileID]*WriteTxn{}
	}
	if t.byFile[id] == nil {
		t.byFile[id] = &WriteTxn{}
	}
	t.byFile[id].users++
	return t.byFile[id]
}

// HasOneUser reports whether only one handle has joined txn.
func (t *WriteTxns) HasOneUser(txn *WriteTxn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return txn.users == 1
}

// Leave is the opposite of Join. It needs the transaction's lock.
func (t *WriteTxns) Leave(id vfs.FileID, txn *WriteTxn) {
	t.mu.Lock()
	txn.users--
	isLast := txn.users == 0
	if isLast {
		delete(t.byFile, id)
	}
	t.mu.Unlock()
	if !isLast {
		return
	}
	txn.Commit()
	if txn.file.opened != nil {
		_ = txn.file.opened.Close() // only read
	}
}

func (t *WriteTxns) find(id vfs.FileID) *WriteTxn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byFile[id]
}

// AwaitClose lets a file's close finish. The kernel does not wait for that, and it may end in a rollback.
func (t *WriteTxns) AwaitClose(id vfs.FileID) {
	if txn := t.find(id); txn != nil {
		txn.Lock()
		defer txn.Unlock()
	}
}

// CommitBeforeRename ends the transaction of a new file that is about to get another name, from which a rollback must not remove it.
func (t *WriteTxns) CommitBeforeRename(id vfs.FileID) {
	txn := t.find(id)
	if txn == nil {
		return
	}
	txn.Lock()
	defer txn.Unlock()
	if txn.Creation != nil {
		txn.Commit()
	}
}
