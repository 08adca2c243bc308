package mountplan

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/policy"
)

// gitRules name what may change, so that a file which a later git obeys is safe too.
// root has every path at which the root can be seen.
func gitRules(w *gitrepo.Worktree, root []string) ([]policy.Rule, error) {
	own := "worktrees/" + escape(w.Name)
	rest, err1 := refusal([]string{"**"}, append(gcFiles(w.Common),
		own+"/**", "{objects,refs,logs,reftable,rr-cache,lfs}/**",
		"{packed-refs,packed-refs.lock,packed-refs.new,shallow,shallow.lock,shallow_*}",
	))
	pointers, err2 := refusal([]string{own + "/{commondir,gitdir,config,config.worktree,hooks,modules}/**", "objects/info/{alternates,http-alternates}"}, nil)
	// git gc tries to remove this folder, which is never empty.
	tidying := policy.Rule{Paths: []index.Pattern{index.Literal("worktrees")}, Allow: groups.Of("read", "search", "delete"), Whitelist: true}
	// A bare repository often holds its worktrees. The folder itself stays, as the root's mountpoint.
	var contents []string
	for _, path := range root {
		if inside, err := filepath.Rel(w.Common, path); err == nil && filepath.IsLocal(inside) {
			contents = append(contents, escape(inside)+"/*")
		}
	}
	backing, err3 := patterns(contents...)
	return []policy.Rule{rest, pointers, tidying, {Paths: backing, Hide: true}}, errors.Join(err1, err2, err3)
}

// gcFiles are what git gc writes besides objects and refs. It locks every HEAD, to expire its log.
func gcFiles(common string) []string {
	files := []string{"{gc.pid,gc.pid.lock,gc.log,gc.log.lock,HEAD.lock}", "info/refs*"}
	worktrees, _ := os.ReadDir(filepath.Join(common, "worktrees")) // without them, less is allowed
	for _, entry := range worktrees {
		files = append(files, "worktrees/"+escape(entry.Name())+"/{HEAD.lock,logs/HEAD,logs/HEAD.lock}")
	}
	return files
}

func refusal(paths, except []string) (r policy.Rule, err error) {
	r = policy.Rule{
		Deny: groups.Of("mutate-content", "mutate-structure"), Source: "linked worktree",
		Reason:      "git's hooks and config can run programs outside the sandbox, so only objects, refs and this worktree's own state can be changed",
		Alternative: "give a setting for one command with git -c KEY=VALUE, or have it changed outside the sandbox",
	}
	if r.Paths, err = patterns(paths...); err == nil {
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
