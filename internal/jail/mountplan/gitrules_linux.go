package mountplan

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/policy"
)

// gitRules returns the rules for a linked worktree's git directory. They are an allowlist, so they also protect any file that a later git starts to obey.
// root has every path at which the root can be seen.
func gitRules(w *gitrepo.Worktree, root []string) ([]policy.Rule, error) {
	own := "worktrees/" + escape(w.Name)
	rest, err1 := denyChanges([]string{"**"}, append(gcFiles(w.Common),
		own+"/**", "{objects,refs,logs,reftable,rr-cache,lfs}/**",
		"{packed-refs,packed-refs.lock,packed-refs.new,shallow,shallow.lock,shallow_*}",
	))
	pointers, err2 := denyChanges([]string{own + "/{commondir,gitdir,config,config.worktree,hooks,modules}/**", "objects/info/{alternates,http-alternates}"}, nil)
	// git gc tries to remove this folder, which is never empty.
	allowRmdir := policy.Rule{Paths: []index.Pattern{index.Literal("worktrees")}, Allow: groups.Of("read", "search", "delete"), Whitelist: true}
	// A bare repository often contains its worktrees. Hide the root's files there, but keep its directory, which is the root's mountpoint.
	var contents []string
	for _, path := range root {
		if inside, isWithin := hostpath.Relative(path, w.Common); isWithin {
			contents = append(contents, escape(inside)+"/*")
		}
	}
	backing, err3 := patterns(contents...)
	return []policy.Rule{rest, pointers, allowRmdir, {Paths: backing, Hide: true}}, errors.Join(err1, err2, err3)
}

// gcFiles returns patterns for what git gc writes besides objects and refs. git gc locks every HEAD, to expire its reflog.
func gcFiles(common string) []string {
	files := []string{"{gc.pid,gc.pid.lock,gc.log,gc.log.lock,HEAD.lock}", "info/refs*"}
	worktrees, _ := os.ReadDir(filepath.Join(common, "worktrees")) // without them, less is allowed
	for _, entry := range worktrees {
		files = append(files, "worktrees/"+escape(entry.Name())+"/{HEAD.lock,logs/HEAD,logs/HEAD.lock}")
	}
	return files
}

// denyChanges returns a rule that denies changes to paths, apart from except.
func denyChanges(paths, except []string) (r policy.Rule, err error) {
	r = policy.Rule{
		Deny: groups.Of("mutate-content", "mutate-structure"), Source: "linked worktree",
		Reason:      "git's hooks and config can run programs outside the sandbox, so only objects, refs and this worktree's own state can be changed",
		Alternative: "give a setting for one command with git -c KEY=VALUE, or have it changed outside the sandbox",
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

// escape makes a path into a pattern that matches only it.
func escape(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `,`, `\,`).Replace(path)
}
