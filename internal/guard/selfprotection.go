package guard

import (
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/policy"
)

// newSelfProtection keeps the sandbox from rewriting its own rules or session state.
func newSelfProtection(root string, locked, hidden []string) guard {
	policies := policy.Rule{
		ID:     selfProtectionID,
		Paths:  mustParse("**/" + policy.RootFile),
		Hold:   true,
		Reason: "it is the policy of later sessions",
	}
	files := policy.Rule{
		ID:     selfProtectionID,
		Paths:  mustParse(".sandboxfs"),
		Deny:   groups.Of("mutate-content", "mutate-structure"),
		Reason: "it is part of the sandbox's own configuration, which is locked",
	}
	// The directories and symlinks that lead to a protected path cannot be removed or replaced.
	// They may still be created as directories, and have their times set, which tar needs.
	parents := policy.Rule{
		ID:     selfProtectionID,
		Deny:   groups.Of("delete", "move", "link"),
		Reason: "it leads to the sandbox's own configuration, which is locked",
	}
	state := policy.Rule{ID: selfProtectionID, Hide: true, Reason: "it is the sandbox's own record"}
	protect := func(rule *policy.Rule, paths []string) {
		for _, path := range paths {
			steps, end := hostpath.Resolve(path)
			for _, step := range steps {
				if inside, ok := hostpath.Relative(step, root); ok && inside != "." && step != end {
					parents.Paths = append(parents.Paths, index.Literal(inside))
				}
			}
			if inside, ok := hostpath.Relative(end, root); ok {
				rule.Paths = append(rule.Paths, index.Literal(inside).WithBeneath())
			} else if _, ok := hostpath.Relative(root, end); ok {
				rule.Paths = append(rule.Paths, index.Literal(".").WithBeneath())
			}
		}
	}
	isHeld := func(path string) bool {
		return hostpath.RealPath(path) == filepath.Join(root, policy.RootFile) && filepath.Base(path) == policy.RootFile
	}
	protect(&files, slices.DeleteFunc(slices.Clone(locked), isHeld))
	protect(&state, hidden)
	return newRules([]policy.Rule{files, parents, state, policies}, policy.Allow)
}

// mustParse parses built-in patterns, and panics on a bad one.
func mustParse(texts ...string) []index.Pattern {
	var all []index.Pattern
	for _, text := range texts {
		patterns, err := index.Parse(text)
		if err != nil {
			panic(err)
		}
		all = append(all, patterns...)
	}
	return all
}
