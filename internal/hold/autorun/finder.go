package autorun

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// The ids of the default preset's rules that this package looks behind.
const (
	gitRuleID   = policy.BuiltInPrefix + "git-hooks-and-config"
	agentRuleID = policy.BuiltInPrefix + "agent-settings"
)

// Options describe a tree. Dir and Pipeline must be set.
type Options struct {
	// Dir is the tree's absolute path, with symlinks resolved.
	Dir string
	// Pipeline gives the policy that is in force.
	Pipeline func() *guard.Pipeline
	// Mountpoint is where the session is mounted on the host, or "".
	Mountpoint string
	// GitDir is a git directory outside the tree that the sandbox is served too, or "".
	GitDir string
	// Writable are the host's directories outside the tree whose content the sandbox can choose, such as the state directory.
	Writable []string
	// IsWritable, if not nil, reports whether the sandbox has a file of the tree open for writing.
	IsWritable func(id vfs.FileID, path string) bool
	// IsUnseen reports whether the host has a file at an absolute path whose content the sandbox may not know.
	// Only the judging of changes needs it.
	IsUnseen func(path string) bool
}

// Finder answers for one tree. It is safe for concurrent use.
type Finder struct {
	options Options
	host    host

	mu sync.Mutex // guards the fields below
	// pipeline is the one by which the folders were read.
	pipeline *guard.Pipeline
	folders  map[string]folder
	// projects has what each folder names, by the folder's absolute path. named is their sum.
	projects  map[string]*names
	named     *names
	refreshAt time.Time
	// passed has the paths at which a harmless change has gone through.
	passed  map[string]passedChange
	indexes map[string]cachedIndex
	// wasTracked has the absolute paths of unreadable files that the sandbox has taken out of an index. It may put them back.
	wasTracked   map[string]bool
	wrongGuesses int
}

// New gives the Finder for t. It reads nothing yet.
func New(t *tree.Tree, options Options) *Finder {
	return &Finder{
		options:    options,
		host:       host{tree: t, dir: options.Dir, mountpoint: options.Mountpoint},
		passed:     map[string]passedChange{},
		indexes:    map[string]cachedIndex{},
		wasTracked: map[string]bool{},
	}
}

// Change is what a change leaves at a path.
type Change uint8

// The changes. Removed is for anything but a directory. A ClosedDir is one that its owner cannot list or enter.
const (
	File Change = iota
	Symlink
	Dir
	ClosedDir
	Removed
)

// Hold says why a path is held.
type Hold struct {
	Reason string
	// isUsers says that a rule of the user's holds it, so that no change counts as harmless.
	isUsers bool
	// gitDir is the git directory whose file it is, or "".
	gitDir string
	// isOnlyOnTheWay says that it is held as a name on the way to a held path. The sandbox may have written what is there.
	isOnlyOnTheWay bool
}

// Find says why a change to path is held, or gives nil.
func (f *Finder) Find(path string, change Change) *Hold {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	if change == ClosedDir {
		return f.findForClosing(path)
	}
	return f.find(path, change, f.isGitDir)
}

// Why is Find for a person's question. It gives "" for a path that is not held.
func (f *Finder) Why(path string, isDir bool) string {
	change := File
	if isDir {
		change = Dir
	}
	if held := f.Find(path, change); held != nil {
		return held.Reason
	}
	return ""
}

// IsPublic reports whether [Finder.Tracked] has content for a path.
func (f *Finder) IsPublic(path string) bool {
	_, isTracked := f.Tracked(path)
	return isTracked
}

// find is Find with the test for a git directory as an argument. It needs mu, as do all the methods that are not exported.
func (f *Finder) find(file string, change Change, isGitDir func(dir string) bool) *Hold {
	if file == "." {
		return nil
	}
	found := f.findByRules(file, change)
	if found != nil && found.isUsers {
		return found
	}
	// This reads each folder above the file, so it comes before the use of what those name.
	if inGit := f.findInGitDirs(file, change, isGitDir); inGit != nil {
		return inGit
	}
	if found != nil {
		return found
	}
	if named := f.named.find(file, change); named != nil {
		return named
	}
	return f.findForHead(file, change)
}

func (f *Finder) findByRules(file string, change Change) *Hold {
	rules := f.rulesFor(file, change)
	if i := slices.IndexFunc(rules, func(r *policy.Rule) bool { return !guard.IsBuiltIn(r) }); i >= 0 {
		return &Hold{Reason: reasonOf(rules[i]), isUsers: true}
	}
	if len(rules) == 0 {
		return nil
	}
	// Published packages ship their authors' settings, which nothing obeys there. git does obey a repository there.
	if packages := guard.DependencyFolder(file); packages != "" && f.pipeline.Holding(packages) == nil && !hasRule(rules, gitRuleID) {
		return nil
	}
	return &Hold{Reason: reasonOf(rules[0])}
}

// rulesFor gives the rules that hold a path. Anything but a directory is also held in place of one that leads to a held path.
func (f *Finder) rulesFor(file string, change Change) []*policy.Rule {
	if change == Dir {
		return f.pipeline.Holding(file)
	}
	return append(f.pipeline.Holding(file), f.pipeline.HoldingThrough(file)...)
}

func hasRule(rules []*policy.Rule, id string) bool {
	return slices.ContainsFunc(rules, func(r *policy.Rule) bool { return r.ID == id })
}

func reasonOf(rule *policy.Rule) string {
	return cmp.Or(rule.Reason, "the rule at "+quote.Line(rule.Source)+" holds it")
}

// holdsGit reports whether the default preset's rule for git is in force.
func (f *Finder) holdsGit() bool { return hasRule(f.pipeline.Holding(".git/config"), gitRuleID) }

// ancestors yields the folders above a path, from the nearest up to ".".
func ancestors(file string) func(yield func(dir string) bool) {
	return func(yield func(string) bool) {
		for file != "." {
			file, _ = vfs.Split(file)
			if !yield(file) {
				return
			}
		}
	}
}

// beneath makes a path relative to a folder above it.
func beneath(dir, file string) string {
	if dir == "." {
		return file
	}
	return file[len(dir)+1:]
}

// gitsOwnFolders are those in a git directory that git writes to. A bare repository may have work trees beside them.
var gitsOwnFolders = []string{
	"objects", "refs", "reftable", "logs", "modules", "worktrees", "info", "lfs", "rr-cache",
	"hooks", "remotes", "branches", "rebase-merge", "rebase-apply", "sequencer",
}

// isGitsOwn reports whether a path in a git directory is one of git's, and not of a work tree that lies there.
func isGitsOwn(gitDir, name string) bool {
	first, _, isDeeper := strings.Cut(name, "/")
	return !isDeeper || path.Base(gitDir) == ".git" || slices.Contains(gitsOwnFolders, first)
}

const symlinkInGitDir = "git on the host would write through a symlink there"

func (f *Finder) findInGitDirs(file string, change Change, isGitDir func(dir string) bool) (found *Hold) {
	for dir := range ancestors(file) {
		name := beneath(dir, file)
		// isGitDir comes first, since it also reads what the folder's files name.
		if !isGitDir(dir) || found != nil || !isGitsOwn(dir, name) {
			continue
		}
		for _, rule := range f.rulesFor(".git/"+name, change) {
			if rule.ID == gitRuleID && path.Base(name) != ".git" {
				found = &Hold{Reason: reasonOf(rule), gitDir: dir}
			}
		}
		if found == nil && change == Symlink && f.holdsGit() {
			found = &Hold{Reason: symlinkInGitDir, gitDir: dir}
		}
	}
	return found
}

// IsInGitDir reports whether a path is one of git's own files, or a .git file.
func (f *Finder) IsInGitDir(file string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	for dir := range ancestors(file) {
		if f.isGitDir(dir) && isGitsOwn(dir, beneath(dir, file)) {
			return true
		}
	}
	return path.Base(file) == ".git"
}

// IsGitConfig reports whether a path is the config file of a git directory.
func (f *Finder) IsGitConfig(file string) bool {
	held := f.Find(file, File)
	return held != nil && held.gitDir != "" && isConfigName(beneath(held.gitDir, file))
}

func isConfigName(name string) bool { return name == "config" || name == "config.worktree" }

// NoteChange is told of a change that has reached the host at a held path, or at a HEAD. before is what the host had there.
func (f *Finder) NoteChange(file string, before hold.Version) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	dir, name := vfs.Split(file)
	if name == head && !before.Exists() && path.Base(dir) != ".git" {
		// The repository is new, whenever its config was written.
		delete(f.passed, vfs.Join(dir, "config"))
		f.remember(vfs.Join(dir, "config"), hold.Version{})
	}
	f.remember(file, before)
	for dir := range ancestors(file) {
		delete(f.folders, dir)
	}
	for dir := range ancestors(file) {
		f.folder(dir)
	}
}

// passedChange has what the host had at a path before this session's harmless changes, and the digest of what they left.
type passedChange struct {
	original hold.Version
	result   string
}

// remember follows a change from before to what the host has now. It keeps the content only of a git config file.
func (f *Finder) remember(file string, before hold.Version) {
	passed, isKnown := f.passed[file]
	if !isKnown && len(f.passed) == hold.MaxEntries {
		return
	}
	if !isKnown || passed.result != before.Digest() {
		passed.original = hold.Version{Kind: before.Kind}
		if isConfigName(path.Base(file)) {
			passed.original = before
		}
	}
	now, _ := hold.Read(f.host.tree, file) // if it cannot be read now, it will not match later
	passed.result = now.Digest()
	f.passed[file] = passed
}

// originalOf gives what the host had at a path before this session's harmless changes. If the host has changed it since, that is current.
func (f *Finder) originalOf(file string, current hold.Version) hold.Version {
	if passed, isKnown := f.passed[file]; isKnown && passed.result == current.Digest() {
		return passed.original
	}
	return current
}

// isNew reports whether what the host has at a path is all this session's doing.
func (f *Finder) isNew(file string) bool {
	current, err := hold.Read(f.host.tree, file)
	return err == nil && current.Exists() && !f.originalOf(file, current).Exists()
}

// NoteMove is told that a directory has been renamed.
func (f *Finder) NoteMove(to string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	clear(f.folders)
	f.folder(to)
}
