package mountplan

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/policy"
)

// GitDirectory is the common git directory of a root that is a linked worktree. It is served through FUSE, because a bind mount
// cannot tell names apart: git must create packed-refs.lock at its top, where the command must not create commondir.
type GitDirectory struct {
	Path string
	// Head is the path in it of the worktree's own HEAD.
	Head    string
	rules   []policy.Rule
	session guard.Session
}

// Pipeline compiles the directory's rules. They allow no more than the root's pipeline would allow in a .git directory.
func (g *GitDirectory) Pipeline(root *guard.Pipeline) (*guard.Pipeline, error) {
	inherited, err := inheritedRules(root)
	if err != nil {
		return nil, err
	}
	return guard.Compile(policy.Stack{{Default: policy.Allow, Rules: slices.Concat(inherited, g.rules)}}, g.session)
}

func (p *planner) addGitDirectory() error {
	if !exists(filepath.Join(p.Root, ".git")) {
		// The root is a mount, at which git would stop looking for the repository that holds it.
		p.variables["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"
	}
	p.addEnclosingRepository()
	w, err := gitrepo.LinkedWorktree(p.Root)
	if err != nil {
		p.Warn(fmt.Sprintf("git cannot commit here: %v; if this worktree is yours, run 'git worktree repair' in it", err))
	}
	p.showOtherWorktrees(w)
	if w == nil || p.isUserGranted(w.Common) || !p.mayServe(w.Common) {
		return nil
	}
	rules, err := gitRules(w, p.root)
	if err != nil {
		return fmt.Errorf("cannot make rules for %s: %w; give the worktree a plainer name", quote.Single(w.Common), err)
	}
	// Keep only the hidden paths inside the git directory. One above it would hide all of it.
	hidden := slices.DeleteFunc(slices.Concat(p.own, p.hidden), func(path string) bool { return !hostpath.Within(path, w.Common) })
	p.Git = &GitDirectory{
		Path:    w.Common,
		Head:    filepath.Join("worktrees", w.Name, "HEAD"),
		rules:   rules,
		session: guard.Session{Root: w.Common, Locked: p.Locked, Hidden: hidden},
	}
	p.add(jail.Grant{Path: w.Common, Access: jail.Served})
	return nil
}

// showOtherWorktrees shows the .git file of each other worktree, and nothing else of it. Without that file, git gc would
// take the worktree for deleted, and remove its index and its HEAD. own is nil unless the root is a linked worktree.
func (p *planner) showOtherWorktrees(own *gitrepo.Worktree) {
	common := filepath.Join(p.Root, ".git")
	if own != nil {
		common = own.Common
	}
	for _, dotGit := range gitrepo.WorktreeFiles(common) {
		if !hostpath.Within(dotGit, p.Root) {
			p.showExactly(dotGit)
		}
	}
}

// isUserGranted reports whether path is writable by the user's own grants, or the user named it as readable.
func (p *planner) isUserGranted(path string) bool {
	isNamed := func(h policy.HostPath) bool { return hostpath.RealPath(h.Path) == path }
	return p.has(path, jail.Writable) || slices.ContainsFunc(p.Jail.Readable, isNamed)
}

// mayServe reports whether the common git directory may be shown. It ignores a hidden ancestor that also contains
// the root, such as the home: the user hid that directory for its other contents.
func (p *planner) mayServe(common string) bool {
	narrower := *p
	narrower.hidden = slices.DeleteFunc(slices.Clone(p.hidden), func(dir string) bool { return hostpath.Within(p.Root, dir) && dir != common })
	return !narrower.offLimits(common)
}
