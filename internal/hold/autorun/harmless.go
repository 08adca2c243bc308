package autorun

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Harmless gives what the host may have at a held path, where it has current and the sandbox has wanted.
// That is current if no part of the change is harmless. isWhole says that nothing of the change remains to be held.
func (f *Finder) Harmless(file string, held *Hold, current, wanted hold.Version) (result hold.Version, isWhole bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	if held.isUsers {
		return current, false
	}
	isConfig := held.gitDir != "" && isConfigName(beneath(held.gitDir, file)) && !f.isAmongRefs(held.gitDir)
	if isConfig && wanted.IsFile() && (current.IsFile() || !current.Exists()) {
		return f.harmlessConfig(file, current, wanted)
	}
	isIndex := held.gitDir != "" && beneath(held.gitDir, file) == "index" && !f.isAmongRefs(held.gitDir)
	if isIndex && wanted.IsFile() && !hasSetID(wanted) && (current.IsFile() || !current.Exists()) {
		return f.markSecrets(held.gitDir, current, wanted)
	}
	var isHarmless bool
	switch {
	case !wanted.Exists():
		isHarmless = f.isHarmlessToRemove(file, held, current)
	case !current.Exists():
		isHarmless = f.isHarmlessToWrite(file, held, wanted)
	case current.Kind != wanted.Kind:
	case wanted.IsDir():
		// cp and mv set a folder's mode once they have filled it.
		isHarmless = f.isNew(file) && wanted.Mode&^0o075 == 0o700
	case held.gitDir != "" || path.Base(file) == ".git" || f.isNew(file):
		// Any other file of the host's may be stricter than the one that the change copies.
		isHarmless = f.isHarmlessToWrite(file, held, wanted)
	}
	if isHarmless {
		return wanted, true
	}
	return current, false
}

// MayMakeDir reports whether the host may be given a held directory, for the sake of something in it that is not held.
// It may not where the directory would stand in the way of a file that git or sandboxfs reads.
func (f *Finder) MayMakeDir(dir string, held *Hold) bool {
	name := path.Base(dir)
	isInTheWay := held.gitDir != "" && (isConfigName(name) || name == "commondir") || name == policy.RootFile
	return !held.isUsers && !isInTheWay
}

// isHarmlessAsNew reports whether the file that the host has at source could have been created at file.
func (f *Finder) isHarmlessAsNew(source, file string, held *Hold) bool {
	v, isSettled := f.readSettled(source)
	return isSettled && !held.isUsers && (v.IsDir() || f.isHarmlessToWrite(file, held, v))
}

func (f *Finder) isHarmlessToRemove(file string, held *Hold, current hold.Version) bool {
	if current.IsDir() || f.isNew(file) && !IsHead(file) {
		return true // a directory is removed only once it is empty
	}
	if held.gitDir != "" && isState(beneath(held.gitDir, file)) {
		return true
	}
	if held.gitDir == "" || !isConfigName(beneath(held.gitDir, file)) || f.isAmongRefs(held.gitDir) {
		return f.isHarmlessToWrite(file, held, current)
	}
	// A remote that was removed could be added again with another URL.
	config, err := gitrepo.ReadConfig(current.Data)
	hasURL := err != nil || slices.ContainsFunc(config.Entries(), func(e gitrepo.ConfigEntry) bool { return e.Key == "url" })
	return !hasURL && held.gitDir != ".git" && held.gitDir != "." && f.isHarmlessToWrite(file, held, current)
}

func hasSetID(v hold.Version) bool {
	return v.Mode&(syscall.S_ISUID|syscall.S_ISGID) != 0 && !v.IsDir()
}

func (f *Finder) isHarmlessToWrite(file string, held *Hold, v hold.Version) bool {
	switch {
	case hasSetID(v):
		return false
	case held.gitDir != "":
		return f.isHarmlessInGitDir(held.gitDir, beneath(held.gitDir, file), v)
	case path.Base(file) == ".git":
		return v.IsFile() && f.isHarmlessPointer(file, pointerTarget(v.Data))
	}
	return f.isCopy(file, v) && f.namesOnlyCopies(file, v)
}

var (
	// refLine matches a line of a ref or of a reflog.
	refLine = pattern(`^([0-9a-f]{40,64}( [0-9a-f]{40,64} .*)?|ref: refs/\S+)\n$`)
	// symlinkProbe matches the name of the symlink that git init makes, to see whether it can.
	symlinkProbe = pattern(`^t[0-9A-Za-z]{6}$`)
)

// isHarmlessInGitDir judges what is at name in a git directory.
func (f *Finder) isHarmlessInGitDir(gitDir, name string, v hold.Version) bool {
	switch {
	case v.Kind == syscall.S_IFLNK:
		return symlinkProbe().MatchString(name) && string(v.Data) == "testing"
	case v.IsDir():
		return f.isAmongRefs(gitDir) || slices.Contains([]string{"hooks", "remotes", "branches"}, name)
	case !v.IsFile():
		return false
	case name == "commondir":
		return strings.TrimRight(string(v.Data), "\r\n") == "../.." && f.isWorktreesFolder(gitDir)
	case f.isAmongRefs(gitDir):
		// A branch may be called config or hooks/x. Its files are no config, and no program.
		return v.Mode&0o111 == 0 && everyLine(v.Data, refLine().MatchString)
	case isConfigName(name):
		_, isWhole := f.harmlessConfig(vfs.Join(gitDir, name), hold.Version{}, v)
		return isWhole && gitrepo.IsPlainConfig(v.Data)
	case isIndexName(name):
		return f.isHarmlessIndex(gitDir, v.Data)
	case isState(name):
		return isHarmlessState(name, v.Data)
	}
	return path.Dir(name) == "hooks" && strings.HasSuffix(name, ".sample")
}

// isWorktreesFolder reports whether a directory is worktrees/NAME in a git directory that has a HEAD.
// A folder gets a HEAD only if nothing is planted in it, and from then on its config and hooks are held.
func (f *Finder) isWorktreesFolder(dir string) bool {
	worktrees := path.Dir(dir)
	hasHead := f.host.kind(f.host.absolute(vfs.Join(path.Dir(worktrees), head))).IsRegular()
	return path.Base(dir) != ".git" && path.Base(worktrees) == "worktrees" && hasHead
}

func everyLine(text []byte, test func(line string) bool) bool {
	for line := range strings.Lines(string(text)) {
		if !test(line) {
			return false
		}
	}
	return true
}

// isHarmlessPointer reports whether a .git file may name target. That must be a submodule's or a worktree's directory in a nearby
// repository, and its hooks must not come from files that the sandbox has written. A pointer to a repository further away
// is held, because the Finder might not have read it when the sandbox comes to replace that repository.
func (f *Finder) isHarmlessPointer(file, target string) bool {
	workTree, _ := vfs.Split(file)
	top := f.host.absolute(workTree)
	gitDir := f.host.realWithoutSymlinks(top, target)
	if workTree == "." || target != path.Clean(target) || strings.ContainsAny(target, "\x00\n") || gitDir == "" {
		return false
	}
	isPart := func(common string) bool {
		name, isWithin := hostpath.Relative(gitDir, common)
		return isWithin && (strings.HasPrefix(name, "modules/") || strings.HasPrefix(name, "worktrees/") && !strings.Contains(name, "/.git"))
	}
	return slices.ContainsFunc(f.repositoriesAround(workTree, gitDir), isPart) && f.wouldNameOnlyCopies(top, gitDir)
}

// repositoriesAround gives the common git directories of the repositories that a work tree lies in.
// If the work tree is at the root's top, as in "git worktree add ../task", it adds the neighbour in which gitDir lies.
func (f *Finder) repositoriesAround(workTree, gitDir string) (commons []string) {
	var tops []string
	for dir := range ancestors(workTree) {
		tops = append(tops, dir)
	}
	if inside, ok := f.host.inTree(gitDir); ok && len(tops) == 1 {
		sibling, _, _ := strings.Cut(inside, "/")
		tops = append(tops, sibling)
	}
	for _, top := range tops {
		if own := f.host.gitDirOf(f.host.absolute(top)); own != "" {
			commons = append(commons, f.host.commonDirOf(own))
		}
	}
	if f.isGitDir(".") {
		commons = append(commons, f.host.dir)
	}
	return commons
}

// originalsOf gives the held paths that file could be a copy of: those at the same place in the root, or in the main work tree.
func (f *Finder) originalsOf(file string) (originals []string) {
	for dir := range ancestors(file) {
		if dir == "." {
			break
		}
		originals = append(originals, beneath(dir, file))
		if gitDir := f.host.gitDirOf(f.host.absolute(dir)); gitDir != "" {
			main, isInTree := f.host.inTree(filepath.Dir(f.host.commonDirOf(gitDir)))
			if isInTree && main != dir && main != "." {
				originals = append(originals, vfs.Join(main, beneath(dir, file)))
			}
		}
	}
	return originals
}

// isCopy reports whether v equals a file that the host has at the same place in another work tree, and that is held there.
func (f *Finder) isCopy(file string, v hold.Version) bool {
	return !v.IsDir() && slices.ContainsFunc(f.originalsOf(file), func(original string) bool {
		if held := f.find(original, ChangeTo(v.Kind), f.isGitDir); held == nil || held.gitDir != "" || held.isOnlyOnTheWay {
			return false
		}
		own, err := hold.Read(f.host.tree, original)
		return err == nil && own.Kind == v.Kind && own.IsExecutable() == v.IsExecutable() && bytes.Equal(own.Data, v.Data)
	})
}

// namesOnlyCopies reports whether all that a new settings file or symlink would lead to is absent, or a copy too.
func (f *Finder) namesOnlyCopies(file string, v hold.Version) bool {
	s := scan{Finder: f}
	if v.Kind == syscall.S_IFLNK {
		s.addTarget(f.host.absolute(path.Dir(file)), string(v.Data), "a symlink leads to it")
		return f.hasOnlyCopies(s.found)
	}
	if !hasRule(f.pipeline.Holding(file), agentRuleID) {
		return true
	}
	// The project is the file's folder, or the one above a folder such as .claude.
	for dir := range ancestors(file) {
		if f.rulesFor(dir, File) == nil {
			s.project = f.host.absolute(dir)
			s.addScriptsIn(beneath(dir, file), v.Data)
			break
		}
	}
	return f.hasOnlyCopies(s.found)
}

// wouldNameOnlyCopies is namesOnlyCopies for a git directory that is about to be used for the work tree at top, which may be "".
func (f *Finder) wouldNameOnlyCopies(top, gitDir string) bool {
	s := scan{Finder: f}
	if common := filepath.Dir(filepath.Dir(gitDir)); filepath.Base(filepath.Dir(gitDir)) == "worktrees" {
		s.addGitDir(common, top) // git writes commondir after the .git file
	}
	s.addGitDir(gitDir, top)
	return f.hasOnlyCopies(s.found)
}

// hasOnlyCopies reports whether each path in found is held already, absent, or a copy of one that is held.
func (f *Finder) hasOnlyCopies(found *names) bool {
	if found == nil {
		return true
	}
	isSafe := func(file string) bool {
		v, isSettled := f.readSettled(file)
		held := f.find(file, ChangeTo(v.Kind), f.isGitDir)
		isHosts := held != nil && (!held.isOnlyOnTheWay || v.Kind == syscall.S_IFLNK)
		return isSettled && (!v.Exists() || v.IsDir() || isHosts || f.isCopy(file, v))
	}
	for step := range found.steps {
		if !isSafe(step) {
			return false
		}
	}
	for target := range found.held {
		isDir := f.host.kind(f.host.absolute(target)).IsDir()
		if isDir && !f.walk(target, func(file string, _ Change) (goesOn, descends bool) { return isSafe(file), true }) {
			return false
		}
	}
	return true
}
