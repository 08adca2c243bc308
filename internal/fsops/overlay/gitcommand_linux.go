package overlay

import (
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	notACheckout = "; git's change to it is dropped, as only a checkout or a merge may bring one"
	notFromGit   = "; the change is dropped, as it does not match what git was checking out or merging"
)

// gitCommand is a run of git that has changed copies. They are checked and settled when it ends.
type gitCommand struct {
	gitCaller
	// exit is a pidfd, which becomes readable when the process ends.
	exit    *os.File
	changes map[string]*gitChange
}

// gitChange is a git command's change to one path.
type gitChange struct {
	earlier hold.State
	// refusal is the verdict on what git last did there. It is an allow unless the change is held only because git made it.
	refusal authz.Decision
	kind    authz.Kind
	// isReported says that git has been told that the change will be dropped.
	isReported bool
}

// isDenied is false for a change that a rule asks about. That stays held, and accepting it is the answer.
func (c *gitChange) isDenied() bool { return c.refusal.Verdict == policy.Deny }

func isReadable(fd uintptr) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ready > 0
}

func (g *gitCommand) hasExited() (hasExited bool) {
	raw, err := g.exit.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { hasExited = isReadable(fd) })
	}
	return hasExited
}

// noticeEndedGitCommands settles the changes of an ended command before the next one can change the index that they are checked against.
func (o *FS) noticeEndedGitCommands() {
	if o.gitCount.Load() == 0 {
		return
	}
	o.mu.RLock()
	hasEnded := slices.ContainsFunc(slices.Collect(maps.Values(o.gits)), (*gitCommand).hasExited)
	o.mu.RUnlock()
	if hasEnded {
		_ = o.locked(func() error { return nil }) // the next operation on a held path reports a failure
	}
}

// The methods below need the locks.

// gitOwning gives the running git command that has changed a path, or nil.
func (o *FS) gitOwning(path string) *gitCommand {
	for _, g := range o.gits {
		if g.changes[path] != nil {
			return g
		}
	}
	return nil
}

func (o *FS) beginGitCommand(caller *gitCaller) (*gitCommand, error) {
	if g := o.gits[caller.pid]; g != nil {
		g.mayStash = g.mayStash || caller.mayStash
		return g, nil
	}
	pidfd, err := unix.PidfdOpen(caller.pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	g := &gitCommand{gitCaller: *caller, exit: os.NewFile(uintptr(pidfd), "pidfd"), changes: map[string]*gitChange{}}
	o.gits[caller.pid] = g
	o.gitCount.Add(1)
	o.waiting.Go(func() {
		// Read fails once the command has been ended in another way, which closes the file.
		if raw, err := g.exit.SyscallConn(); err == nil && raw.Read(isReadable) == nil {
			o.noticeEndedGitCommands()
		}
	})
	return g, nil
}

// noteGitChange is called before a change to a copy. If git makes it, it keeps the state to go back to.
func (o *FS) noteGitChange(ch *change) error {
	if ch.git == nil {
		return nil
	}
	g, err := o.beginGitCommand(ch.git)
	if err != nil {
		return err
	}
	noted := g.changes[ch.path]
	if noted == nil {
		earlier, err := o.store.State(ch.path)
		if err != nil {
			return err
		}
		noted = &gitChange{earlier: earlier}
		g.changes[ch.path] = noted
	}
	// A credential file is exempt only if it had a copy before, and not because git has just made one.
	isPublic := func(path string) bool {
		entry, found := o.store.Entry(path)
		return found && entry.Base != "" && entry.Base != hold.Unseen
	}
	a := o.binding().WithPublic(isPublic)
	noted.kind = ch.kind
	noted.refusal = ch.refusal(a)
	if ch.kind == authz.Unlink {
		noted.refusal = a.CheckFile(ch.path, groups.Delete) // if it is not created again, nothing more is asked
	}
	isCertain := ch.kind != authz.Unlink && ch.kind != authz.Rmdir || !a.AllowsFile(ch.path, groups.Edit)
	if g.isPatch && isCertain && !noted.isReported && noted.isDenied() {
		o.reportDrop(ch.caller, noted, notACheckout)
	}
	return nil
}

func (o *FS) reportDrop(c vfs.Caller, change *gitChange, why string) {
	change.isReported = true
	d := change.refusal
	d.Reason += why
	_ = o.Enforcer().Refuse(c, change.kind, d) // git goes on
}

// willBeDropped reports whether a change is git apply's, to a path that the rules protect.
func (o *FS) willBeDropped(path string) bool {
	g := o.gitOwning(path)
	return g != nil && g.isPatch && g.changes[path].isDenied()
}

// announceGitChanges tells a git command of its held removals. It is called when git writes its index, and takes the locks itself.
func (o *FS) announceGitChanges(c vfs.Caller, git *gitCaller) {
	if o.gitCount.Load() == 0 || git == nil {
		return
	}
	_ = o.locked(func() error { // the changes are still logged when git ends
		if command := o.gits[git.pid]; command != nil {
			for _, path := range slices.Sorted(maps.Keys(command.changes)) {
				o.announce(c, path)
			}
		}
		return nil
	})
}

// endGitCommands checks and settles the changes of each command that hasEnded reports.
func (o *FS) endGitCommands(hasEnded func(*gitCommand) bool) {
	for pid, g := range o.gits {
		if !hasEnded(g) {
			continue
		}
		delete(o.gits, pid)
		o.gitCount.Add(-1)
		_ = g.exit.Close() // only polled
		paths := slices.Sorted(maps.Keys(g.changes))
		o.dropMismatches(g, paths)
		o.settleAll(paths)
	}
}

// dropMismatches takes back each change that was held only because git made it, and that git cannot account for.
func (o *FS) dropMismatches(g *gitCommand, paths []string) {
	var dropped []string
	for _, path := range slices.Backward(paths) {
		change := g.changes[path]
		entry, found := o.store.Entry(path)
		isDir := change.kind == authz.Mkdir || change.kind == authz.Rmdir
		switch {
		case !found:
			continue
		case isDir:
			// A directory was made or removed for the sake of what is in it.
			if !slices.ContainsFunc(dropped, func(inner string) bool { return hostpath.Within(inner, path) }) || o.isNeededDir(path) {
				continue
			}
		case entry.Base == hold.Unseen && !o.store.Exists(path):
			// The host's own credential file comes back into view.
		case !change.isDenied() || !o.store.IsChanged(path) || !g.isPatch && o.matchesGit(g, path):
			continue
		case g.isPatch && !change.isReported:
			o.reportDrop(vfs.Caller{Request: ownRequest}, change, notACheckout)
		case !change.isReported:
			o.reportDrop(vfs.Caller{Request: ownRequest}, change, notFromGit)
		}
		_ = o.store.Restore(path, change.earlier) // if this fails, the change is only held
		dropped = append(dropped, path)
	}
}

// isNeededDir reports whether the store has a directory with a copy in it.
func (o *FS) isNeededDir(dir string) bool {
	return o.store.Exists(dir) && slices.ContainsFunc(o.store.PathsBeneath(dir), o.store.Exists)
}

func (o *FS) matchesGit(g *gitCommand, path string) bool {
	v, err := o.store.Version(path)
	attr, _ := o.store.Stat(path)
	return err == nil && (g.mayStash && !v.Exists() || o.finder.MatchesGit(path, v, attr.Mtime))
}
