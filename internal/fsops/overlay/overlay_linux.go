package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// ownRequest is the request number of work that the kernel is not waiting for.
const ownRequest = math.MaxUint64

// Options are what an FS needs besides the host's tree.
type Options struct {
	// Store must be the Copies of the host's enforcer.
	Store   *hold.Store
	Finder  autorun.Options
	Session string
	// UndoLog may be nil.
	UndoLog *hold.UndoLog
	// IsRunning reports whether another session is still alive.
	IsRunning func(session string) bool
	Secrets   Secrets
	// MasksGitConfig reports whether the root's policy has the default list of credentials.
	MasksGitConfig func() bool
	// NoteConfig is told of each change to a git config file that reaches the host without a person.
	NoteConfig func(before, after []byte) error
}

// FS is an fsops.FS with the held changes laid over its tree. It is safe for concurrent use.
type FS struct {
	// FS is the host's.
	*fsops.FS
	copies  *fsops.FS
	host    *tree.Tree
	store   *hold.Store
	finder  *autorun.Finder
	options Options
	started time.Time

	dirIDs dirIDs
	open   openCopies
	// isWatched says that the store's changes are reported, so that it need not be read for each lookup.
	isWatched atomic.Bool
	// gitCount is the length of gits.
	gitCount atomic.Int32
	// waiting counts the goroutines that wait for a git command to end.
	waiting sync.WaitGroup

	mu sync.RWMutex // guards the fields below
	// gits are the git commands that are changing copies, by process id.
	gits map[int]*gitCommand
	// told has the processes that have been told of a hold, and logged each path's latest record of one.
	told   map[int]bool
	logged map[string]announcement
	// templates has the tracked templates of dotenv files, as they were before the session.
	templates map[string][]byte
}

// New lays the held changes over host.
func New(host *fsops.FS, options Options) *FS {
	enforcer := host.Enforcer()
	o := &FS{
		FS:        host,
		copies:    fsops.New(enforcer.ForCopies()),
		host:      enforcer.Tree(),
		store:     options.Store,
		options:   options,
		gits:      map[int]*gitCommand{},
		told:      map[int]bool{},
		logged:    map[string]announcement{},
		templates: map[string][]byte{},
		started:   time.Now(),
	}
	options.Finder.Pipeline = func() *guard.Pipeline { return enforcer.Binding().Pipeline }
	options.Finder.IsWritable = host.IsWritable
	if options.Finder.IsUnseen == nil {
		options.Finder.IsUnseen = o.IsUnseen
	}
	o.finder = autorun.New(o.host, options.Finder)
	if o.store.Len() > 0 {
		_ = o.locked(o.dropLeftBehind) // the next operation on a held path reports a failure
	}
	return o
}

// locked calls act with every lock held, after settling the changes of the git commands that have ended.
func (o *FS) locked(act func() error) error {
	defer o.Finish(ownRequest)
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.store.Update(func() error {
		o.endGitCommands((*gitCommand).hasExited)
		return act()
	})
}

func (o *FS) binding() *authz.Authorizer { return o.Enforcer().Binding() }

// isHosts reports whether what the sandbox sees at a path is sure to be the host's file, or nothing.
func (o *FS) isHosts(path string) bool { return !o.store.Serves(path) && !o.needsCopy(path) }

// change is one path's part in an operation that changes something.
type change struct {
	caller vfs.Caller
	kind   authz.Kind
	path   string
	leaves autorun.Change
	// ops are the checks that the policy must allow for git to make the change on the host. The first is the operation's own.
	ops []groups.Op
	// git is nil unless the caller is git, at work on a work tree.
	git *gitCaller
	// isCheckout says that such a git is writing its index. It must not be stopped by then.
	isCheckout bool
}

// refusal gives the strictest verdict of the rules on the change. It is an allow if the host may have the change.
func (ch *change) refusal(a *authz.Authorizer) authz.Decision {
	d := authz.Allow(ch.path, groups.Edit)
	for _, op := range ch.ops {
		d = d.And(a.Check(ch.path, op, ch.leaves == autorun.Dir))
	}
	return d
}

// isPlain reports whether a change is sure to be the host's alone. It needs a read lock on mu.
func (o *FS) isPlain(ch *change) bool {
	if !o.isHosts(ch.path) || autorun.IsHead(ch.path) || o.finder.Find(ch.path, ch.leaves) != nil {
		return false
	}
	d := ch.refusal(o.binding())
	return d.Allowed() || !o.isGit(ch.caller)
}

// ifPlain calls act if isPlain holds for each change, and reports whether it did.
func (o *FS) ifPlain(act func(), changes ...*change) bool {
	o.noticeEndedGitCommands()
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, ch := range changes {
		if !o.isPlain(ch) {
			return false
		}
	}
	act()
	return true
}

// reasonToHold says why a change goes to the store, or gives "" if it goes to the host.
func (o *FS) reasonToHold(ch *change) string {
	if e, _ := o.store.Entry(ch.path); e.Masked != nil {
		return maskedCredential
	}
	if held := o.finder.Find(ch.path, ch.leaves); held != nil {
		return held.Reason
	}
	if d := ch.refusal(o.binding()); ch.git != nil && canHoldForGit(&d) {
		return "git changed it, which the policy does not allow on the host (" + d.Reason + ")"
	}
	if ch.leaves != autorun.Dir && ch.leaves != autorun.Removed && o.isNewCredential(ch.path) {
		return reasonForNewCredential(ch.path)
	}
	if e, found := o.store.Entry(ch.path); found {
		return cmp.Or(string(e.Reason), "the host's file has changed meanwhile")
	}
	return ""
}

// canHoldForGit reports whether a verdict is a refusal that git may get a private copy for.
func canHoldForGit(d *authz.Decision) bool { return !d.Allowed() && !d.Hidden && !d.Failed }

// admit is the one way by which an operation gets a path into the store. It gives the path's entry, which the caller
// must store, and the caller as the enforcer of the copies is to see it.
func (o *FS) admit(ch *change, reason string) (hold.Entry, vfs.Caller, error) {
	c := ch.caller
	entry, found := o.store.Entry(ch.path)
	refusal := ch.refusal(o.binding())
	isForGit := ch.git != nil && canHoldForGit(&refusal)
	if isForGit {
		c.Purpose = vfs.ForCheckout
	}
	if !found {
		if !isForGit {
			if err := o.refuseCredential(ch); err != nil {
				return entry, c, err
			}
		}
		if o.store.Len() >= hold.MaxEntries {
			return entry, c, o.refuse(c, ch.kind, ch.path, syscall.ENOSPC, fmt.Sprintf("at most %d changes can be held", hold.MaxEntries))
		}
		entry = o.newEntry(ch.path)
	}
	if err := o.options.UndoLog.Record(o.store, ch.path, o.Enforcer().BeginHold()); err != nil {
		return entry, c, err
	}
	if err := o.noteGitChange(ch); err != nil {
		return entry, c, err
	}
	entry.Reason = quote.Text(reason)
	entry.Session = o.options.Session
	entry.RestoredBy = ""
	entry.IsByGit = ch.git != nil
	entry.IsObeyed = o.finder.Find(ch.path, ch.leaves) != nil
	entry.IsStaged = false
	return entry, c, nil
}

// refuseCredential applies the default list of credentials to a path that has no copy yet. The enforcer of the copies does not.
func (o *FS) refuseCredential(ch *change) error {
	if len(ch.ops) == 0 || !o.isCredential(ch.path) || o.isNewCredential(ch.path) {
		return nil
	}
	if d := o.binding().Check(ch.path, ch.ops[0], ch.leaves == autorun.Dir); !d.Allowed() {
		return o.Enforcer().Refuse(ch.caller, ch.kind, d)
	}
	return nil
}

func (o *FS) newEntry(path string) hold.Entry {
	entry := hold.Entry{Path: quote.Text(path), Base: o.store.HostDigest(o.host, path)}
	if entry.Base != "" && o.isHostsSecret(path) {
		entry.Base = hold.Unseen
	} else if o.finder.IsGitConfig(path) {
		if host, err := hold.Read(o.host, path); err == nil && len(host.Data) <= hold.MaxConfigSize {
			entry.Config = new(quote.Text)
			host.Data, _ = standin.MaskGitConfig(host.Data)
			entry.SetBase(host)
		}
	}
	return entry
}

// isHostsSecret reports whether the host has a file at path that the default list of credentials covers.
func (o *FS) isHostsSecret(path string) bool {
	attr, err := o.host.Stat(path)
	return err == nil && !attr.IsDir() && o.isCredential(path)
}

// IsUnseen reports whether the host has a file at an absolute path whose content the sandbox may not know.
// It needs none of the locks, so the Finder of another tree can call it.
func (o *FS) IsUnseen(absolute string) bool {
	path, isInTree := hostpath.Relative(absolute, o.options.Finder.Dir)
	if !isInTree {
		_, err := os.Lstat(absolute)
		return err == nil
	}
	if !o.isCredential(path) && o.binding().AllowsFile(path, groups.Read) {
		return false
	}
	attr, err := o.host.Stat(path)
	return err == nil && attr.IsRegular()
}

// copyUp admits a change to what the sandbox sees at a path, and makes sure that the store has a copy of that.
func (o *FS) copyUp(ch *change, reason string) (vfs.Caller, error) {
	hasCopy := o.store.Serves(ch.path)
	entry, c, err := o.admit(ch, reason)
	if err != nil {
		return c, err
	}
	if hasCopy {
		return c, o.store.Set(entry)
	}
	if entry.Base == hold.Unseen {
		return c, syscall.EACCES
	}
	attr, _ := o.host.Stat(ch.path) // if nothing is there, the entry starts as removed
	v, err := entry.ReadHost(o.host)
	if errors.Is(err, hold.ErrTooLarge) {
		return c, o.checkSize(c, ch.kind, ch.path, attr.Size, attr.Size)
	}
	if err != nil {
		return c, err
	}
	if v.Exists() && !v.IsFile() && !v.IsDir() && v.Kind != syscall.S_IFLNK {
		return c, o.refuse(c, ch.kind, ch.path, syscall.EPERM, onlyPlainFiles)
	}
	if err := o.checkSize(c, ch.kind, ch.path, int64(len(v.Data)), int64(len(v.Data))); err != nil {
		return c, err
	}
	return c, o.store.Put(entry, v, &attr)
}

const onlyPlainFiles = "changes to it are held, and only a file, a folder or a symlink can be"

// checkSize refuses a copy of this size, which makes the store larger by growth.
func (o *FS) checkSize(c vfs.Caller, kind authz.Kind, path string, size, growth int64) error {
	if size > hold.MaxFileSize {
		return o.refuse(c, kind, path, syscall.EFBIG, fmt.Sprintf("changes to it are held, and a held file can have at most %d MiB", hold.MaxFileSize>>20))
	}
	if growth > 0 && o.store.Bytes()+o.open.growth.Load()+growth > hold.MaxTotalSize {
		return o.refuse(c, kind, path, syscall.ENOSPC, fmt.Sprintf("at most %d MiB of changes can be held", hold.MaxTotalSize>>20))
	}
	return nil
}

// refuse records and explains a refusal that no policy can lift, and returns errno.
func (o *FS) refuse(c vfs.Caller, kind authz.Kind, path string, errno syscall.Errno, reason string) error {
	d := authz.HardDeny(path, groups.Edit, errno, reason)
	if errno == syscall.ENOSPC {
		d.Alternative = "ask the user to run `sandboxfs accept` or `sandboxfs discard` outside the sandbox"
	}
	return o.Enforcer().Refuse(c, kind, d)
}

// copyRef gives the name that a path has in the store. If its folder is missing there, the enforcer answers ESTALE.
func (o *FS) copyRef(path string) vfs.ChildRef {
	ref, _ := childRef(o.store.Tree(), path)
	return ref
}

// childRef gives a path's name in the directory that a tree has above it now.
func childRef(t *tree.Tree, path string) (ref vfs.ChildRef, hasDir bool) {
	dir, _ := vfs.Split(path)
	attr, err := t.Stat(dir)
	return vfs.ChildRef{Path: path, Folder: attr.FileID}, err == nil && attr.IsDir()
}

// Why says why a change to a path would be held, or gives "".
func (o *FS) Why(path string, isDir bool) string { return o.finder.Why(path, isDir) }

// IsPublic reports whether the sandbox may use a file although the default list of credentials covers it.
func (o *FS) IsPublic(path string) bool {
	isPublic := false
	_ = o.locked(func() error { // if the store cannot be read, nothing is public
		o.review(path)
		isPublic = o.store.Serves(path) || o.isNewCredential(path)
		return nil
	})
	return isPublic
}
