package pending

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/fsops/overlay"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/action"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Accept gives the host the very versions that changes have. It writes through an enforcer that allows everything, which logs
// each operation and keeps its history.
func Accept(s Selection, changes []Change, options AcceptOptions) (Resolved, error) {
	root, err := action.OpenTree(s.StateDir, s.Root)
	if err != nil {
		return Resolved{}, err
	}
	defer root.Close()
	top, err := root.Stat(".")
	if err != nil {
		return Resolved{}, err
	}
	allowAll, err := guard.Compile(policy.Stack{{Default: policy.Allow}}, guard.Session{Root: s.Root})
	if err != nil {
		return Resolved{}, err
	}
	var recorder *history.Recorder
	var enforcer *enforce.Enforcer
	acceptAll := func(r *resolution, store *hold.Store, changes []*Change) error {
		if enforcer == nil {
			begun := func() { _ = r.BeginHistory() } // the session's end tries again, and reports
			recorder = history.NewRecorder(root, history.Session{StateDir: s.StateDir, ID: r.ID, Root: s.Root, Begun: begun}, options.History)
			enforcer = enforce.New(allowAll, root, r.Records, enforce.Options{
				ForceOwner: &top.Owner,
				Approvals:  approval.NewWithClock(approval.MaxWait, r.Records.Append, clock.OrSystem(nil)),
				Clock:      clock.OrSystem(nil),
				History:    recorder,
			})
		}
		a := acceptor{resolution: r, store: store, fs: fsops.New(enforcer), caller: vfs.Caller{Owner: top.Owner}, force: options.Force}
		if store.TreeDir() == s.Root {
			return a.acceptAll(changes)
		}
		return a.acceptInGitDir(s, recorder, changes)
	}
	resolved, err := resolve(s, sessionstore.Accept, changes, acceptAll)
	if enforcer != nil {
		enforcer.Close()
	}
	return resolved, errors.Join(err, recorder.Close())
}

// acceptor accepts the changes to one tree.
type acceptor struct {
	*resolution
	store  *hold.Store
	fs     *fsops.FS
	caller vfs.Caller
	force  bool
}

// acceptInGitDir is acceptAll for a linked worktree's git directory. a.fs is the root's.
func (a acceptor) acceptInGitDir(s Selection, root *history.Recorder, changes []*Change) error {
	dir := a.store.TreeDir()
	backing, err := action.OpenTree(s.StateDir, dir)
	if err != nil {
		return err
	}
	defer backing.Close()
	head := "HEAD"
	if worktree, _ := gitrepo.LinkedWorktree(s.Root); worktree != nil { // the head is only named in undo's report
		head = filepath.Join("worktrees", worktree.Name, head)
	}
	recorder := root.ForGitDirectory(backing, dir, head)
	enforcer := a.fs.Enforcer().NewSecondary(enforce.SecondaryMount{
		Tree:     backing,
		Path:     a.store.FromRoot(s.Root, "."),
		Pipeline: a.fs.Enforcer().Authorizer().Pipeline,
		Owner:    a.caller.Owner,
		History:  recorder,
	})
	defer enforcer.Close()
	a.fs = fsops.New(enforcer)
	return errors.Join(a.acceptAll(changes), recorder.Close())
}

// acceptAll takes what is removed first, from the bottom up, and then the rest from the top down.
func (a acceptor) acceptAll(changes []*Change) error {
	var removals, others []*Change
	for _, c := range changes {
		if c.wanted.Exists() {
			others = append(others, c)
		} else {
			removals = append(removals, c)
		}
	}
	slices.Reverse(removals)
	for _, c := range append(removals, others...) {
		if reason := a.obstacle(c); reason != "" {
			a.leave(c, reason)
		} else if err := a.accept(c); err != nil {
			return err
		}
	}
	return nil
}

// obstacle says why a change cannot be accepted, or gives "".
func (a acceptor) obstacle(c *Change) string {
	switch {
	case c.IsOutdated || !a.store.Serves(c.name) || a.store.Digest(c.name) != c.wanted.Digest():
		return "the sandbox has changed it since it was shown; look at it again with 'sandboxfs diff'"
	case a.store.IsBeingWritten(c.name):
		return "a program in the sandbox still has it open for writing"
	case a.store.HostDigest(a.fs.Enforcer().Tree(), c.name) != c.hostDigest, c.ChangedSince && !a.force && !a.mergesCleanly(c):
		return "the host's file is not the one that the sandbox started from; 'sandboxfs diff' shows what would be lost, and --force replaces it"
	case c.losesSecrets && !a.force:
		return "the host's file has real values, which would be lost; --force removes it all the same"
	case c.addsStandIns && !a.force:
		return "it has stand-ins, which your programs would take for real values; make that file yourself and discard this one, or pass --force"
	case c.isBinary && !a.force:
		return "it is not text, so it cannot be shown; --force accepts it unseen"
	}
	return ""
}

func (a acceptor) accept(c *Change) error {
	a.caller.SkipsHistory = a.keepsSecrets(c)
	if !a.caller.SkipsHistory {
		if err := a.undoLog.Record(a.store, c.name, 0); err != nil {
			return err
		}
	}
	if err := a.write(c.name, c.wanted); err != nil {
		a.leave(c, a.explain(err))
		return nil
	}
	a.outcomes = append(a.outcomes, Outcome{Change: c, IsFinal: a.caller.SkipsHistory})
	// A credential file keeps its copy, by which the sandbox goes on seeing what it wrote.
	if entry, _ := a.store.Entry(c.name); c.wanted.IsFile() && entry.Config == nil && entry.Masked == nil && guard.IsDefaultCredential(c.name) {
		entry.SetBase(c.wanted)
		return a.store.Set(entry)
	}
	return a.store.Drop(c.name)
}

// mergesCleanly reports whether a change to a file of stand-ins leaves alone all that the host has changed since.
func (a acceptor) mergesCleanly(c *Change) bool {
	entry, _ := a.store.Entry(c.name)
	return entry.Masked != nil && a.keepsSecrets(c)
}

func (a acceptor) keepsSecrets(c *Change) bool {
	entry, _ := a.store.Entry(c.name)
	actual, _ := hold.Read(a.fs.Enforcer().Tree(), c.name) // write reports both failures
	next, _ := entry.Unmask(actual, c.wanted)
	return entry.KeepsSecrets(actual, next)
}

func (a acceptor) write(name string, wanted hold.Version) error {
	host := a.fs.Enforcer().Tree()
	if dir := path.Dir(name); wanted.Exists() {
		if _, err := host.Stat(dir); err != nil {
			folder, _ := a.store.Version(dir)
			if !folder.IsDir() {
				folder = hold.Version{Kind: syscall.S_IFDIR, Mode: 0o755}
			}
			if err := a.write(dir, folder); err != nil {
				return err
			}
			a.store.Rebase(host, dir)
		}
	}
	current, err := hold.Read(host, name)
	if errors.Is(err, hold.ErrTooLarge) && !wanted.Exists() {
		err = nil // its content does not matter
	}
	if entry, _ := a.store.Entry(name); err == nil {
		wanted, err = entry.Unmask(current, wanted)
	}
	if err != nil || current.Equal(wanted) {
		return err
	}
	return overlay.Apply(a.fs, a.caller, name, current, wanted)
}

// explain words a failure. A refusal can only be history's.
func (a acceptor) explain(err error) string {
	if refusals, _ := a.fs.Enforcer().DrainDenials(); len(refusals) > 0 {
		return string(refusals[0].Reason) + "; --force accepts it all the same"
	}
	if errors.Is(err, syscall.ESTALE) {
		return "a file is in the way of its folder; accept the change to that file too"
	}
	return err.Error()
}
