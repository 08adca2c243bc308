package overlay

import (
	"path"
	"reflect"
	"slices"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// The methods in this file need the locks.

// review brings a path's entry up to date with the host. A copy that the sandbox has not changed gives way to the host's newer file.
func (o *FS) review(file string) {
	entry, found := o.store.Entry(file)
	if dir := path.Dir(file); found && autorun.IsCommandState(file) && !o.isHostsDir(dir) && !o.store.Exists(dir) && o.finder.IsInGitDir(file) {
		_ = o.store.Drop(file) // the host has ended that git command
		return
	}
	public := o.publicCopyOf(file)
	if found && entry.Base != hold.Unseen && !o.store.Rebase(o.host, file) && !o.store.IsChanged(file) {
		isCurrent := public != nil && public.entry.Base == entry.Base && reflect.DeepEqual(public.entry.Masked, entry.Masked)
		if !isCurrent {
			o.dropIfUnchanged(file)
		}
	}
	if !o.store.Serves(file) {
		o.copyPublic(public)
	}
}

// dropIfUnchanged drops a copy that equals what the sandbox started from, unless something is still at work on it.
func (o *FS) dropIfUnchanged(file string) {
	if o.store.Serves(file) && !o.store.IsChanged(file) && o.gitOwning(file) == nil && !o.store.IsBeingWritten(file) {
		_ = o.store.Drop(file) // it is as good as the host's file
	}
}

// settle follows a complete change to a copy. It passes on what may reach the host, and tells the caller if the rest is held.
func (o *FS) settle(c vfs.Caller, file string) {
	o.settleQuietly(c, file)
	isGits := o.gitOwning(file) != nil
	// git removes a file before it creates it anew, so its removals are announced when it writes its index.
	if !isGits || o.store.Exists(file) {
		o.announce(c, file)
	}
}

func (o *FS) settleQuietly(c vfs.Caller, file string) {
	entry, found := o.store.Entry(file)
	if !found {
		return
	}
	o.store.Tidy(file)
	attr, _ := o.store.Stat(file)
	if attr.IsRegular() && attr.Size != entry.Size && o.store.Exists(file) {
		entry.Size = attr.Size
		_ = o.store.Set(entry) // only the limit on the store's size uses it
	}
	if entry.Session != o.options.Session || o.gitOwning(file) != nil {
		return
	}
	o.passOn(c, file)
	// git's index has the inode of the copy that git wrote, and some commands fail if that changes. A credential file needs its copy.
	isWanted := entry.IsByGit || o.needsCopy(file)
	if _, isFile := o.store.Stat(file); !isFile || !isWanted {
		o.dropIfUnchanged(file)
	}
}

// passage is what settling a change does to the host.
type passage struct {
	// current and next are as the sandbox would see them. actual and unmasked are the same with the real values.
	current, next    hold.Version
	actual, unmasked hold.Version
	// isWhole says that nothing of the change then stays held.
	isWhole bool
}

// plan works out how much of a change may reach the host.
func (o *FS) plan(file string) (p passage) {
	entry, _ := o.store.Entry(file)
	if entry.Base == hold.Unseen || entry.Masked != nil || !o.store.Rebase(o.host, file) {
		return p
	}
	wanted, err := o.store.Version(file)
	// On the host, a copy such as .env.local would put its stand-ins in place of the real values.
	if err != nil || o.isCredential(file) && standin.IsIn(wanted.Data) {
		return p
	}
	held := o.finder.Find(file, changeTo(wanted.Kind|wanted.Mode))
	if !wanted.Exists() && o.isHostsDir(file) {
		held = o.finder.Find(file, autorun.Dir)
	}
	p.current, err = entry.ReadHost(o.host)
	if err != nil {
		return passage{}
	}
	p.next = wanted
	p.isWhole = true
	if held != nil {
		p.next, p.isWhole = o.finder.Harmless(file, held, p.current, wanted)
	}
	if p.next.Equal(p.current) {
		return p
	}
	p.actual, err = hold.Read(o.host, file)
	if err == nil {
		p.unmasked, err = entry.Unmask(p.actual, p.next)
	}
	losesSecrets := !p.next.IsFile() && entry.HasSecrets(p.actual)
	if err != nil || losesSecrets || !o.mayApply(file, p.current, p.next) {
		return passage{}
	}
	return p
}

func (o *FS) isHostsDir(file string) bool {
	attr, err := o.host.Stat(file)
	return err == nil && attr.IsDir()
}

// mayApply reports whether the rules let the host have next in place of current. It keeps a refusal out of the log, and allows nothing.
func (o *FS) mayApply(file string, current, next hold.Version) bool {
	a := o.binding().WithPublic(o.store.Serves)
	dir, _ := vfs.Split(file)
	switch {
	case current.Exists() && !next.Exists():
		_, isEmpty := o.isEmpty(file)
		return a.Allows(file, groups.Delete, current.IsDir()) && (!current.IsDir() || isEmpty)
	case current.Kind == next.Kind && next.Kind != syscall.S_IFLNK:
		return a.Allows(file, groups.Edit, next.IsDir()) && (next.IsDir() || a.AllowsFile(tempPathFor(file), groups.Create))
	case current.Exists() && !o.mayApply(file, current, hold.Version{}):
		return false
	case !o.mayMakeDirs(dir):
		return false
	case next.IsDir():
		return a.Allows(file, groups.Mkdir, true)
	case next.Kind == syscall.S_IFLNK && !a.AllowsFile(file, groups.Link):
		return false
	}
	return a.AllowsFile(file, groups.Create) && (!o.isCredential(file) || !guard.IsToolsCredential(file))
}

// mayMakeDirs reports whether the host has a directory, or may be given it with those above it.
func (o *FS) mayMakeDirs(dir string) bool {
	attr, err := o.host.Stat(dir)
	if err == nil {
		return attr.IsDir()
	}
	// A directory could stand in the way of a held file, such as .git/commondir. One that the user's rule holds must not appear either.
	held := o.finder.Find(dir, autorun.Dir)
	return (held == nil || o.finder.MayMakeDir(dir, held)) && o.binding().Allows(dir, groups.Mkdir, true) && o.mayMakeDirs(path.Dir(dir))
}

// makeDirs gives the host the directories down to dir, with the modes that the sandbox sees.
func (o *FS) makeDirs(c vfs.Caller, dir string) error {
	if o.isHostsDir(dir) {
		return nil
	}
	if err := o.makeDirs(c, path.Dir(dir)); err != nil {
		return err
	}
	wanted := hold.Version{Kind: syscall.S_IFDIR, Mode: 0o755}
	if entry, _ := o.store.Entry(dir); entry.Dir != nil {
		wanted.Mode = entry.Dir.Mode | syscall.S_IRWXU
	}
	if err := Apply(o.FS, c, dir, hold.Version{}, wanted); err != nil {
		return err
	}
	o.finder.NoteChange(dir, hold.Version{})
	o.store.Rebase(o.host, dir)
	o.dropIfUnchanged(dir)
	return nil
}

// passOn gives the host what it may have of a change. If that fails, the change stays held.
func (o *FS) passOn(c vfs.Caller, file string) {
	if !o.store.IsChanged(file) {
		return
	}
	p := o.plan(file)
	if !p.next.Equal(p.current) {
		c.Purpose = vfs.ForCopy
		if p.next.Exists() && o.makeDirs(c, path.Dir(file)) != nil {
			return
		}
		entry, _ := o.store.Entry(file)
		if entry.Config != nil && o.options.NoteConfig(p.current.Data, p.next.Data) != nil {
			return
		}
		c.SkipsHistory = entry.KeepsSecrets(p.actual, p.unmasked)
		err := Apply(o.FS, c, file, p.actual, p.unmasked)
		o.finder.NoteChange(file, p.actual)
		if err != nil {
			return
		}
	}
	entry, _ := o.store.Entry(file)
	if entry.Config == nil {
		o.store.Rebase(o.host, file)
	} else if !p.next.Equal(p.current) {
		entry.SetBase(p.next)
		_ = o.store.Set(entry) // Rebase would find the same
	}
	// A config file or an index that has gone through whole may be laid out differently on the host.
	isRewritten := entry.Config != nil || autorun.IsIndex(file) && o.store.IsChanged(file)
	if p.isWhole && isRewritten && !o.store.IsBeingWritten(file) {
		_ = o.store.Drop(file) // the next settling tries again
	}
}

// isPlaceholder reports whether a path is an empty file or directory that the host lacks, and that git has not put there.
func (o *FS) isPlaceholder(file string) bool {
	entry, found := o.store.Entry(file)
	attr, isFile := o.store.Stat(file)
	isEmpty := isFile && attr.IsRegular() && attr.Size == 0 || entry.Dir != nil && !o.store.HasBeneath(file)
	return found && entry.Base == "" && !entry.IsByGit && isEmpty
}

// Close settles what this session has left, and what any session that was killed has. Call it once no operation is under way.
func (o *FS) Close() error {
	defer o.waiting.Wait()
	return o.locked(func() error {
		o.endGitCommands(func(*gitCommand) bool { return true })
		paths := slices.DeleteFunc(o.store.PathsBeneath("."), func(file string) bool {
			entry, _ := o.store.Entry(file)
			return entry.Session != o.options.Session && o.options.IsRunning(entry.Session)
		})
		o.settleAll(paths)
		for _, file := range slices.Backward(paths) {
			o.review(file)
			if o.isPlaceholder(file) && !o.store.IsBeingWritten(file) {
				_ = o.store.Drop(file) // the next session tries again
			} else if !o.isOwnCredential(file) {
				o.dropIfUnchanged(file)
			}
			if entry, found := o.store.Entry(file); found && entry.IsStaged != o.isStaged(&entry) {
				entry.IsStaged = !entry.IsStaged
				_ = o.store.Set(entry) // only a warning is lost
			}
		}
		return nil
	})
}

// isStaged reports whether git's index has a held change.
func (o *FS) isStaged(entry *hold.Entry) bool {
	file := string(entry.Path)
	wanted, err := o.store.Version(file)
	// The index also lacks a file that was never tracked, so a removal counts only if git made it.
	mayBeStaged := wanted.Exists() || entry.IsByGit && !o.isHostsDir(file)
	return err == nil && mayBeStaged && o.store.IsChanged(file) && o.finder.IsStaged(file, wanted)
}

// dropLeftBehind drops what git checked out in an earlier session, if git outside has since gone back to the host's file.
// Nothing is lost, as git still has that content.
func (o *FS) dropLeftBehind() error {
	hasDropped := map[string]bool{} // by directory
	for _, file := range slices.Backward(o.store.PathsBeneath(".")) {
		entry, _ := o.store.Entry(file)
		if !entry.IsByGit {
			continue
		}
		isLeftBehind := hasDropped[file] && !o.isNeededDir(file)
		if entry.IsStaged && !o.isStaged(&entry) {
			current, err := hold.Read(o.host, file)
			isLeftBehind = isLeftBehind || err == nil && o.finder.IsStaged(file, current)
		}
		if !isLeftBehind {
			continue
		}
		hasDropped[path.Dir(file)] = true
		if err := o.store.Drop(file); err != nil {
			return err
		}
	}
	return nil
}

// settleAll settles sorted paths in nobody's name: first what is removed, from the bottom up, and then the rest from the top down.
func (o *FS) settleAll(paths []string) {
	root, _ := o.host.Stat(".") // without it nothing can be passed on
	c := vfs.Caller{Owner: root.Owner, Request: ownRequest}
	for _, file := range slices.Backward(paths) {
		if !o.store.Exists(file) {
			o.settleQuietly(c, file)
		}
	}
	for _, file := range paths {
		o.settleQuietly(c, file)
	}
	for _, file := range paths {
		o.announce(c, file)
	}
}
