package mountplan

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/policy"
)

// gitRules returns the rules for a linked worktree's git directory. What git obeys there is held, as in any git directory.
// The rest of the rules keep the sandbox out of the other work trees' state, such as their HEAD and their index.
// root has every path at which the root can be seen.
func gitRules(w *gitrepo.Worktree, root []string) ([]policy.Rule, error) {
	holds, err0 := policy.DefaultHolds()
	others, gcFiles := otherWorktrees(w)
	shared := []string{
		"worktrees/*/**", "{objects,refs,logs,reftable,rr-cache,lfs,hooks}/**",
		"{config,config.lock,packed-refs,packed-refs.lock,packed-refs.new,shallow,shallow.lock,shallow_*}",
		"{gc.pid,gc.pid.lock,gc.log,gc.log.lock,HEAD.lock}", "info/{refs*,exclude}",
	}
	main, err1 := denyChanges([]string{"**"}, shared)
	siblings, err2 := denyChanges(append(others, "worktrees/"+index.Escape(w.Name)+"/gitdir"), gcFiles)
	// git gc tries to remove this folder, which is never empty.
	allowRmdir := policy.Rule{Paths: []index.Pattern{index.Literal("worktrees")}, Allow: groups.Of("read", "search", "delete"), Whitelist: true}
	// A bare repository often contains its worktrees. Hide the root's files there, but keep its directory, which is the root's mountpoint.
	var contents []string
	for _, path := range root {
		if inside, isWithin := hostpath.Relative(path, w.Common); isWithin {
			contents = append(contents, index.Escape(inside)+"/*")
		}
	}
	backing, err3 := patterns(contents...)
	return append(holds, main, siblings, allowRmdir, policy.Rule{Paths: backing, Hide: true}), errors.Join(err0, err1, err2, err3)
}

// otherWorktrees returns patterns for the state of the other linked worktrees, and for what git gc locks and writes there.
func otherWorktrees(w *gitrepo.Worktree) (state, gcFiles []string) {
	worktrees, _ := os.ReadDir(filepath.Join(w.Common, "worktrees")) // LinkedWorktree has just read from it
	for _, entry := range worktrees {
		if dir := "worktrees/" + index.Escape(entry.Name()); entry.Name() != w.Name {
			state = append(state, dir+"/**")
			gcFiles = append(gcFiles, dir+"/{HEAD.lock,logs/HEAD,logs/HEAD.lock,reftable/tables.list.lock}")
		}
	}
	return state, gcFiles
}

// denyChanges returns a rule that denies changes to paths, apart from except.
func denyChanges(paths, except []string) (r policy.Rule, err error) {
	r = policy.Rule{
		Deny: groups.Of("mutate-content", "mutate-structure"), Source: "linked worktree",
		Reason:      "it belongs to another work tree of this repository, which lies outside the root",
		Alternative: "have it changed outside the sandbox",
	}
	r.Paths, err = patterns(paths...)
	if err == nil {
		r.Except, err = patterns(except...)
	}
	return r, err
}

func patterns(texts ...string) (all []index.Pattern, err error) {
	for _, text := range texts {
		parsed, err := index.Parse("sandbox/" + text)
		if err != nil {
			return nil, err
		}
		all = append(all, parsed...)
	}
	return all, nil
}
