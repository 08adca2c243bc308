package mountplan

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/policy"
)

// GitDirectory is the common directory of a root that is a linked worktree. It is served, not bound:
// git must create packed-refs.lock at its top, where the command must not create commondir.
type GitDirectory struct {
	Path string
	// Head is the path in it of the worktree's own HEAD.
	Head    string
	rules   []policy.Rule
	session guard.Session
}

// Pipeline gives the directory no more than root, the root's pipeline, would give a .git folder.
func (g *GitDirectory) Pipeline(root *guard.Pipeline) (*guard.Pipeline, error) {
	inherited, err := inheritedRules(root)
	if err != nil {
		return nil, err
	}
	return guard.Compile(&policy.Policy{Default: policy.Allow, Rules: slices.Concat(inherited, g.rules)}, g.session)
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
	if w == nil || p.isAsked(w.Common) || !p.mayServe(w.Common) {
		return nil
	}
	rules, err := gitRules(w, p.root)
	if err != nil {
		return fmt.Errorf("cannot make rules for %s: %w; give the worktree a plainer name", quote.Single(w.Common), err)
	}
	// A hidden folder above it would hide all of it.
	hidden := slices.DeleteFunc(slices.Concat(p.own, p.hidden), func(path string) bool { return !within(path, w.Common) })
	p.Git = &GitDirectory{w.Common, filepath.Join("worktrees", w.Name, "HEAD"), rules, guard.Session{Root: w.Common, Locked: p.Locked, Hidden: hidden}}
	p.add(jail.Grant{Path: w.Common, Access: jail.Served})
	return nil
}

// showOtherWorktrees shows the .git file of each, and nothing else of them. Without that file,
// git gc would take a worktree for deleted, and remove its index and its HEAD. own is nil unless the root is one.
func (p *planner) showOtherWorktrees(own *gitrepo.Worktree) {
	common := filepath.Join(p.Root, ".git")
	if own != nil {
		common = own.Common
	}
	for _, dotGit := range gitrepo.WorktreeFiles(common) {
		if !within(dotGit, p.Root) {
			p.showExactly(dotGit)
		}
	}
}

// isAsked tells whether the user's own grants have said what path is.
func (p *planner) isAsked(path string) bool {
	isNamed := func(h policy.HostPath) bool { return resolve(h.Path) == path }
	return p.has(path, jail.Writable) || slices.ContainsFunc(p.Jail.Readable, isNamed)
}

// mayServe takes a hidden folder that holds the root as well, such as the home, to be about its other contents.
func (p *planner) mayServe(common string) bool {
	narrower := *p
	narrower.hidden = slices.DeleteFunc(slices.Clone(p.hidden), func(dir string) bool { return within(p.Root, dir) && dir != common })
	return !narrower.offLimits(common)
}
