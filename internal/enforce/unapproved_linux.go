package enforce

// A provisional file that is never renamed cannot stay, since nobody has approved it. But its writer was told that the write
// had succeeded. So its content is kept in the session's directory, and the person is told.

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/enforce/notify"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

const (
	// unapprovedDir is in Options.SpoolDir. It has a numbered directory for each file.
	unapprovedDir = "unapproved"
	// maxUnapprovedNotes is how many such files are named at the end of a session. The log has them all.
	maxUnapprovedNotes = 5
)

// unapprovedFiles tells of the provisional files that were never renamed.
type unapprovedFiles struct {
	mu    sync.Mutex // guards all below. No other lock is taken while it is held.
	count int
	notes []string
}

func (u *unapprovedFiles) nextNumber() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.count++
	return u.count
}

func (u *unapprovedFiles) addNote(note string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.notes) < maxUnapprovedNotes {
		u.notes = append(u.notes, note)
	}
}

// UnapprovedNotes says what became of the files that were made without approval and never renamed, in all the session's trees.
func (e *Enforcer) UnapprovedNotes() []string {
	u := &e.unapproved
	u.mu.Lock()
	defer u.mu.Unlock()
	notes := append([]string(nil), u.notes...)
	if more := u.count - len(notes); more > 0 {
		notes = append(notes, "and "+quote.Count(more, "more such file")+"; see "+quote.Single(filepath.Join(e.options.SpoolDir, unapprovedDir)))
	}
	return notes
}

// RemoveProvisional takes the files that exist without approval out of the tree. Call it once no operation is under way.
func (e *Enforcer) RemoveProvisional() {
	for _, file := range e.provisional.takeAll() {
		e.takeOutOfTree(file)
	}
}

// takeOutOfTree leaves the file if anything fails. History has its creation, so undo still removes it.
func (e *Enforcer) takeOutOfTree(file *provisionalFile) {
	attr, err := e.tree.Stat(file.path)
	if err != nil || attr.FileID != file.id {
		return
	}
	const what = "was made without approval, as a temp file, and never renamed"
	number := strconv.Itoa(e.unapproved.nextNumber())
	kept := filepath.Join(e.options.SpoolDir, unapprovedDir, number, path.Base(file.path))
	outcome := "it has been moved to " + quote.Single(kept)
	err = e.copyOut(file.path, kept)
	if err == nil {
		err = e.unlinkProvisional(file, &attr, "it "+what+"; "+outcome)
	}
	if err != nil {
		_ = os.Remove(kept) // the file itself is still there
		outcome = "it is still there, as it could not be moved away: " + rootCause(err)
	}
	e.unapproved.addNote(quote.Single(e.fromRoot(file.path)) + " " + what + "; " + outcome)
}

// copyOut copies a file of the tree to a new file on the host.
func (e *Enforcer) copyOut(name, to string) error {
	source, _, err := e.tree.OpenContent(name)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // only read
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

// unlinkProvisional logs and carries out the removal, in the name of the file's creator.
func (e *Enforcer) unlinkProvisional(file *provisionalFile, attr *vfs.Attr, reason string) error {
	dir, err := e.tree.Stat(path.Dir(file.path))
	if err != nil {
		return err
	}
	entry, err := e.OpenEntry(vfs.ChildRef{Path: file.path, Folder: dir.FileID})
	if err != nil {
		return err
	}
	defer entry.Close()
	permit := Permit{enforcer: e, caller: file.creator, op: &authz.Op{Kind: authz.Unlink, Path: file.path}}
	d := authz.Allow(file.path, groups.Delete)
	d.Reason = reason
	record := e.recordOf(permit.op, &d, notify.Process{})
	if err := e.log.Append(&record); err != nil {
		return err
	}
	// A mapping can outlive the last handle, so history must not keep the file by a hard link.
	return permit.Remove(entry, attr, Removal{IsOpen: true})
}
