package autorun

import (
	"path"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxWalked bounds the entries that one question may have to look at. Past it, the answer is the safe one.
const maxWalked = 1_000_000

// IsHead reports whether a path has the name that makes its folder a git directory.
// Nothing else may change in the tree between the question about such a path and the change to it.
func IsHead(file string) bool { return path.Base(file) == head }

// findForHead holds the HEAD that would turn a folder into a git directory with something planted in it. It also holds the
// removal of one, after which the folder's config would no longer be held.
func (f *Finder) findForHead(file string, change Change) *Hold {
	if !IsHead(file) || change == Dir || !f.holdsGit() {
		return nil
	}
	dir, _ := vfs.Split(file)
	exists := f.host.has(f.host.dir, file)
	isAlwaysGitDir := path.Base(dir) == ".git"
	switch {
	case change == Removed && exists && !isAlwaysGitDir && !f.isAmongRefs(dir) && f.host.has(f.host.absolute(dir), "config"):
		return &Hold{Reason: "without it, the config and the hooks beside it would no longer be held"}
	case change == Removed || exists:
		return nil
	case isAlwaysGitDir && f.wouldNameOnlyCopies(f.host.absolute(path.Dir(dir)), f.host.absolute(dir)):
		return nil
	case !isAlwaysGitDir && f.isHarmlessGitDir(dir):
		return nil
	}
	return &Hold{Reason: "it would make a git repository of a folder whose config or hooks could run programs"}
}

// isAmongRefs reports whether a folder lies among a repository's refs or reflogs, where a HEAD is a remote's default branch.
func (f *Finder) isAmongRefs(dir string) bool {
	for ; dir != "."; dir, _ = vfs.Split(dir) {
		parent, name := vfs.Split(dir)
		if (name == "refs" || name == "logs") && f.isGitDir(parent) {
			return true
		}
	}
	return false
}

// isHarmlessGitDir reports whether the sandbox could have made all that a folder would have as a git directory.
func (f *Finder) isHarmlessGitDir(dir string) bool {
	isGitDir := func(other string) bool { return other == dir || f.isGitDir(other) }
	isHarmless := f.walk(dir, func(file string, change Change) (goesOn, descends bool) {
		held := f.findInGitDirs(file, change, isGitDir)
		return held == nil || f.isHarmlessAsNew(file, file, held), isGitsOwn(dir, beneath(dir, file)+"/")
	})
	return isHarmless && f.wouldNameOnlyCopies("", f.host.absolute(dir))
}

// walk calls visit for each entry beneath dir. It reports whether every one could be read, and visit went on after it.
func (f *Finder) walk(dir string, visit func(file string, change Change) (goesOn, descends bool)) bool {
	walked := 0
	for queue := []string{dir}; len(queue) > 0; {
		dir := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		goesOn := true
		err := f.host.tree.ReadDir(dir, func(e vfs.Entry) bool {
			file := vfs.Join(dir, e.Name)
			var descends bool
			goesOn, descends = visit(file, ChangeTo(e.Kind))
			if descends && e.Kind == syscall.S_IFDIR {
				queue = append(queue, file)
			}
			walked++
			return goesOn
		})
		if err != nil || !goesOn || walked > maxWalked {
			return false
		}
	}
	return true
}

// ChangeTo gives the change that leaves something of this kind, which is one of the S_IF constants, or 0 for nothing.
func ChangeTo(kind uint32) Change {
	switch kind {
	case 0:
		return Removed
	case syscall.S_IFDIR:
		return Dir
	case syscall.S_IFLNK:
		return Symlink
	}
	return File
}

// readSettled gives what the host has at a path, unless it could still be changed through another name or an open file.
func (f *Finder) readSettled(file string) (hold.Version, bool) {
	if f.mayStillChange(file) {
		return hold.Version{}, false
	}
	v, err := hold.Read(f.host.tree, file)
	return v, err == nil
}

// mayStillChange reports whether a file has another name, or is open for writing.
func (f *Finder) mayStillChange(file string) bool {
	attr, err := f.host.tree.Stat(file)
	if err != nil || attr.IsDir() {
		return false
	}
	return attr.Nlink > 1 || f.options.IsWritable != nil && f.options.IsWritable(attr.FileID, file)
}

// findForClosing holds a change of mode after which the server could not see the held files in a directory.
func (f *Finder) findForClosing(dir string) *Hold {
	if held := f.find(dir, File, f.isGitDir); held != nil {
		return held
	}
	isFree := func(file string, change Change) (goesOn, descends bool) {
		return f.find(file, change, f.isGitDir) == nil, change == Dir && !f.host.isClosed(file)
	}
	if !f.host.kind(f.host.absolute(dir)).IsDir() || f.host.isClosed(dir) || f.walk(dir, isFree) {
		return nil
	}
	return &Hold{Reason: "sandboxfs could then no longer see the held files in it"}
}

// MayMove reports whether a directory can be renamed without carrying anything into a held path or out of one.
// What is held may go along if the sandbox could as well have made it at both places.
func (f *Finder) MayMove(from, to string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	if f.find(from, Dir, f.isGitDir) != nil || f.find(to, Dir, f.isGitDir) != nil {
		return false
	}
	if isGitName := path.Base(from) == ".git" || path.Base(to) == ".git"; isGitName && f.holdsGit() {
		return false
	}
	isGitDirAfter := func(dir string) bool {
		if dir == to || len(dir) > len(to) && dir[:len(to)+1] == to+"/" {
			return f.folder(from+dir[len(to):]).isGitDir || f.named.gitDirs[dir]
		}
		return f.isGitDir(dir)
	}
	return f.walk(from, func(file string, change Change) (goesOn, descends bool) {
		moved := to + file[len(from):]
		if change == Dir && f.host.isClosed(file) {
			return f.mayMoveClosed(file, moved, isGitDirAfter), false
		}
		if IsHead(file) && change == File {
			change = Dir // it goes along with all that is beside it, so only a rule for its name could hold it
		}
		before := f.find(file, change, f.isGitDir)
		after := f.find(moved, change, isGitDirAfter)
		if before == nil || after == nil {
			return before == after, true
		}
		if path.Base(file) == ".env" && change == File && !before.isUsers && !after.isUsers {
			return true, true // it is the host's own, and a folder that took it along is used as it was
		}
		return f.isHarmlessAsNew(file, file, before) && f.isHarmlessAsNew(file, moved, after), true
	})
}

// mayMoveClosed reports whether whatever is in a directory that cannot be read would be held at one place just as at the other.
// If something held is in it, the host has closed it: see findForClosing.
func (f *Finder) mayMoveClosed(from, to string, isGitDirAfter func(dir string) bool) bool {
	isInPackages := func(dir string) bool { return guard.DependencyFolder(dir+"/") != "" }
	isOnTheWay := f.find(from, File, f.isGitDir) != nil || f.find(to, File, isGitDirAfter) != nil
	return !isOnTheWay && isInPackages(from) == isInPackages(to) && !f.pipeline.HasUsersHolds()
}
