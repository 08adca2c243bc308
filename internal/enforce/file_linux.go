package enforce

import (
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// File is an open file, with the rights that it was granted. It is safe for concurrent use.
type File struct {
	enforcer *Enforcer
	backing  tree.File
	id       vfs.FileID
	name     atomic.Pointer[Name]
	access   authz.Access
	opener   vfs.Caller
	// approved are the rules and guards to which a person said yes at the open.
	approved []string
	// temp is set if opening the file created it.
	temp *staging.TempFile
	// provisional is set if it was created without the approval that a rule asks for.
	provisional *provisionalFile
	// mustSeeWrites says that the file has content which the host may be changing too.
	mustSeeWrites bool
	// mayBeReflog says that it was opened to append to a file named logs/HEAD.
	mayBeReflog bool
	// hasSetID says that the file has setuid or setgid bits, which its first write drops.
	hasSetID atomic.Bool
	// isEditUnchecked marks an appender whose first edit has yet to be authorized.
	isEditUnchecked atomic.Bool

	historyMu sync.Mutex // guards history and hasEnded
	history   *history.OpenFile
	hasEnded  bool

	txnMu sync.Mutex // guards txn
	txn   *staging.WriteTxn
	// isRolledBack is guarded by the lock of txn.
	isRolledBack bool

	notedMu sync.Mutex // guards noted
	// noted are the guards whose findings on this file's transfers are in the log.
	noted []quote.Text
}

// Name is the path by which an open file's operations are decided.
type Name struct {
	Path string
	// IsLost says that the file was removed from there, or replaced. That is final, as it is for the kernel's node.
	IsLost bool
}

func nameOf(node vfs.NodeRef) Name { return Name{Path: node.Path, IsLost: node.Gone} }

func (e *Enforcer) newFile(backing tree.File, name Name, attr *vfs.Attr) *File {
	f := &File{enforcer: e, backing: backing, id: attr.FileID}
	f.name.Store(&name)
	f.hasSetID.Store(vfs.SetIDBits(attr.Mode) != 0)
	return f
}

// Hold keeps a file alive that is about to lose its name. The result has no rights. It is nil if something else has the name by now.
func (e *Enforcer) Hold(at Entry, attr *vfs.Attr) *File {
	ref, err := at.dir.Ref(at.name)
	if err != nil {
		return nil
	}
	if now, err := ref.Stat(); err != nil || now.FileID != attr.FileID {
		ref.Close()
		return nil
	}
	return e.newFile(ref, Name{Path: at.path, IsLost: true}, attr)
}

// Name gives the file's present name.
func (f *File) Name() Name { return *f.name.Load() }

// SetName follows a rename or an unlink.
func (f *File) SetName(name Name) { f.name.Store(&name) }

// ID identifies the inode.
func (f *File) ID() vfs.FileID { return f.id }

// Access is what the file was granted.
func (f *File) Access() authz.Access { return f.access }

// Opener is who opened the file.
func (f *File) Opener() vfs.Caller { return f.opener }

// Backing gives the descriptor, for metadata, locks and syncs.
func (f *File) Backing() tree.File { return f.backing }

// WriteAt writes at an offset, or at vfs.AtEnd.
func (f *File) WriteAt(c vfs.Caller, data []byte, offset int64) (n int, err error) {
	err = f.change(c, write{kind: authz.Write, offset: offset, data: data}, func(w tree.WritableFile) (err error) {
		n, err = w.WriteAt(data, offset)
		return err
	})
	f.noteCommits(data[:n])
	return n, err
}

// Truncate is ftruncate.
func (f *File) Truncate(c vfs.Caller, size int64) (vfs.Attr, error) {
	return f.truncate(c, write{kind: authz.Truncate, offset: size})
}

func (f *File) truncate(c vfs.Caller, w write) (vfs.Attr, error) {
	if err := f.change(c, w, func(file tree.WritableFile) error { return file.Truncate(w.offset) }); err != nil {
		return vfs.Attr{}, err
	}
	return f.backing.Stat()
}

// Allocate is fallocate.
func (f *File) Allocate(c vfs.Caller, mode uint32, offset, size int64) error {
	w := write{kind: authz.Fallocate, offset: offset, length: size}
	return f.change(c, w, func(file tree.WritableFile) error { return file.Allocate(mode, offset, size) })
}

// CopyFrom is copy_file_range.
func (f *File) CopyFrom(c vfs.Caller, source *File, from, to int64, size int) (n int, err error) {
	if _, err := source.enforcer.Authorize(c, &authz.Op{Kind: authz.CopyFrom, Path: source.Name().Path}); err != nil {
		return 0, err
	}
	err = f.withHistory(c, authz.CopyInto, func() (err error) {
		if err := f.checkAccess(c, &write{kind: authz.CopyInto}); err != nil {
			return err
		}
		if f.noteCopyInTxn() || source.NeedsReadInspection() {
			// The kernel refuses an overlap only within one of its own inodes, and two hard links may be two of those.
			if f.id == source.id && max(from, to)-min(from, to) < int64(size) {
				return syscall.EINVAL
			}
			return syscall.EXDEV // the kernel then reads and writes, which the guards see
		}
		n, err = f.enforcer.writer.File(f.backing).CopyFrom(source.backing, from, to, size)
		return err
	})
	return n, err
}

// change calls act to make a write, if the file's rights and the guards allow that.
func (f *File) change(c vfs.Caller, w write, act func(tree.WritableFile) error) error {
	return f.withHistory(c, w.kind, func() error {
		if err := f.checkAccess(c, &w); err != nil {
			return err
		}
		return f.withinTxn(c, w, func() error { return act(f.enforcer.writer.File(f.backing)) })
	})
}

// checkAccess holds a write to the file's rights, and readies the file for it.
func (f *File) checkAccess(c vfs.Caller, w *write) error {
	e := f.enforcer
	switch {
	case w.kind == authz.Write && w.offset == vfs.AtEnd && f.access.Writes():
	case !f.access.Edit:
		d := e.Authorizer().WithGuards(e.Authorizer().CheckFile(f.Name().Path, groups.Edit))
		if d.Allowed() {
			d = d.Deny("it was opened where only appending was allowed")
			d.Alternative = "open it again"
		}
		d.Errno = syscall.EACCES // even if a reload has hidden the path, since the caller knows that the file exists
		return e.Refuse(c, w.kind, tooLateToAsk(d))
	case f.isEditUnchecked.Load():
		if _, err := e.Authorize(c, &authz.Op{Kind: w.kind, Path: f.Name().Path}); err != nil {
			return err
		}
		f.isEditUnchecked.Store(false)
	}
	return f.dropSetID()
}

// End follows the file's last read or write. A guard may roll its writes back now.
// The notice of that waits for [Enforcer.Finish] of the opener's request.
func (f *File) End() {
	f.endTxnWithHistory()
	if f.temp != nil {
		f.enforcer.tempFiles.Closed(f.temp, f.backing.Born())
	}
	f.enforcer.endProvisionalUse(f.provisional)
	f.closeHistory()
}

// Release closes the descriptor, after End.
func (f *File) Release() { f.backing.Close() }
