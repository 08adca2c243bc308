package reach

import (
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/repo"
	"github.com/sandboxfs/sandboxfs/policy"
	"github.com/sandboxfs/sandboxfs/policy/guard"
)

// GitDirectory is the common directory of a root that is a linked worktree. It is served, not bound:
// git must create packed-refs.lock at its top, where the command must not create commondir.
type GitDirectory struct {
	Path     string
	Pipeline *guard.Pipeline
}

func (p *planner) addGitDirectory() error {
	w, err := repo.LinkedWorktree(p.Root)
	if err != nil {
		p.Warn(fmt.Sprintf("git cannot commit here: %v; if this worktree is yours, run 'git worktree repair' in it", err))
	}
	if w == nil || p.settled(w.Common) || !p.mayServe(w.Common) {
		return nil
	}
	rules, err := gitRules(w, p.root)
	if err != nil {
		return fmt.Errorf("cannot make rules for %s: %w; give the worktree a plainer name", quote.Single(w.Common), err)
	}
	// A hidden folder above it would hide all of it.
	hidden := slices.DeleteFunc(slices.Concat(p.own, p.hidden), func(path string) bool { return !within(path, w.Common) })
	pipeline, err := guard.Compile(&policy.Policy{Default: policy.Allow, Rules: rules}, guard.Session{Root: w.Common, Locked: p.Locked, Hidden: hidden})
	if err != nil {
		return err
	}
	p.Git = &GitDirectory{w.Common, pipeline}
	p.add(jail.Grant{Path: w.Common, Access: jail.Served})
	return nil
}

// mayServe takes a hidden folder that holds the root as well, such as the home, to be about its other contents.
func (p *planner) mayServe(common string) bool {
	narrower := *p
	narrower.hidden = slices.DeleteFunc(slices.Clone(p.hidden), func(dir string) bool { return within(p.Root, dir) && dir != common })
	return !narrower.offLimits(common)
}
