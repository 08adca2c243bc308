package guard

import (
	"fmt"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "patch-integrity",
		order: 140,
		keys:  []string{"max_additions", "max_deletions", "forbidden_patterns", "skip_git", "skip_paths", "additional_skip_paths"},
		build: newPatchIntegrity,
	})
}

// generated are files that programs write, where the number of changed lines means nothing.
var generated = []string{
	"**/.git", "**/{node_modules,vendor,.venv,venv,site-packages,__pycache__,.cache,.next,.gradle}", "**/{build,dist,out,target,bin,obj,coverage}",
	"**/*.lock", "**/{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,go.sum,go.work.sum,packages.lock.json}",
	"**/*.{log,map,min.js,min.css,tsbuildinfo,snap,lockfile}", "**/{coverage.out,coverage.xml,lcov.info}",
}

// patchIntegrity refuses one save that changes too many lines of a text file, or adds a forbidden one.
type patchIntegrity struct {
	baseReviewer
	maxAdded, maxRemoved int
	forbidden            scanner // its Scanner is nil if no pattern is forbidden
	skipped              paths
	skipsGit             bool
}

func (g *patchIntegrity) info() info {
	return info{reviewer: g, inspectsIO: true, judgesContent: true, summary: g.summary}
}

func newPatchIntegrity(s *settings) guard {
	g := &patchIntegrity{
		maxAdded:   last(s, "max_additions", 1000, strictyaml.ParseCount),
		maxRemoved: last(s, "max_deletions", 500, strictyaml.ParseCount),
		skipped:    s.skipped(generated...),
	}
	for _, v := range s.all("skip_git") {
		var err error
		g.skipsGit, err = v.Bool()
		s.fail(err)
	}
	if patterns := s.regexps("forbidden_patterns"); patterns != nil {
		g.forbidden = scanner{Scanner: secrets.New(withoutBuiltin, patterns), byLine: true}
	}
	return g
}

func (g *patchIntegrity) review(a *Event) (policy.Decision, error) {
	if a.Write == nil {
		return allow, nil
	}
	hasForbidden := g.forbidden.Scanner != nil
	isNewFile := a.Write.Earlier == nil
	if (isNewFile && !hasForbidden) || g.skipped.has(a.Path) {
		return allow, nil
	}
	if hasForbidden && (a.Stage == Transfer || a.arrivesFrom(g.skipped)) {
		kind, err := g.forbidden.firstNew(a, g.skipped)
		if err != nil {
			return policy.Decision{}, err
		}
		if kind != "" {
			return policy.Decision{Reason: "it would add a forbidden line, with " + withArticle(kind), Alternative: "save it without that line"}, nil
		}
	}
	if g.skipsGit && a.Write.Checkout {
		return allow, nil
	}
	added, removed, err := scratchOf[lineCount](a.Write, g).after(a)
	const smaller = "make the change in smaller steps, each saved by itself"
	switch {
	case added > g.maxAdded:
		return policy.Decision{Reason: fmt.Sprintf("one save may add at most %d lines, and this adds %d", g.maxAdded, added), Alternative: smaller}, err
	case removed > g.maxRemoved:
		return policy.Decision{Reason: fmt.Sprintf("one save may remove at most %d lines, and this removes %d", g.maxRemoved, removed), Alternative: smaller}, err
	}
	return allow, err
}

func (g *patchIntegrity) needs(path string) Needs {
	if g.skipped.has(path) {
		return 0
	}
	return Writes | Content
}

func (g *patchIntegrity) indexes() []*index.Index { return []*index.Index{g.skipped.Index} }

func (g *patchIntegrity) summary() string {
	text := fmt.Sprintf("one save of a text file may add %d lines and remove %d", g.maxAdded, g.maxRemoved)
	if g.skipsGit {
		text += " (git may change any number)"
	}
	if g.forbidden.Scanner != nil {
		text += ", and add none that is forbidden"
	}
	return text + ", except in " + g.skipped.String()
}
