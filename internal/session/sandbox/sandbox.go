// Package sandbox opens a root and compiles its policy. That is the first step of a session,
// and all that a command needs to answer questions about a policy without mounting anything.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/policy"
)

// PolicySpec says which policy applies to which directory. It holds the values of --root, --policy and --scope.
type PolicySpec struct {
	Root string
	// Policy is a file or a preset. If it is "", the default preset applies, with the root's own policy file on top.
	Policy string
	Scope  []string
}

// Options are the optional arguments of Open.
type Options struct {
	// Warn, if not nil, receives the warnings about the policy.
	Warn func(message string)
	// Hidden are absolute paths to hide, besides the state directory.
	Hidden []string
	// HoldsDefaults adds the default preset's held paths to a policy that does not extend it.
	HoldsDefaults bool
	// Clock measures the guards' time windows. If it is nil, the machine's clock does.
	Clock clock.Clock
}

// Sandbox is an open root with its compiled policy.
type Sandbox struct {
	// Root is absolute, with symlinks resolved.
	Root     string
	Tree     *tree.Tree
	Policy   *policy.Policy
	Pipeline *guard.Pipeline
	// Hidden are Options.Hidden and the state directory.
	Hidden []string
	// GuardState is shared by every pipeline that Compile returns, so that a reload does not reset the guards' counters.
	GuardState guard.SessionState

	options Options
}

// Open opens the root and compiles the policy. It changes nothing in the root.
func Open(spec PolicySpec, options Options) (*Sandbox, error) {
	root, err := tree.Resolve("root", spec.Root)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Root: root, Hidden: slices.Clone(options.Hidden), options: options}
	if stateDir, err := sessionstore.Path(); err == nil {
		if _, isWithin := hostpath.Relative(root, hostpath.Canonical(stateDir)); isWithin {
			return nil, fmt.Errorf("the root %s lies in the state directory, which a sandbox cannot see; choose another", quote.Single(root))
		}
		s.Hidden = append(s.Hidden, stateDir)
	}
	s.Policy, s.Pipeline, err = s.Compile(spec, root)
	if err != nil {
		return nil, err
	}
	s.Tree, err = tree.Open(root)
	if err != nil {
		return nil, err
	}
	if options.Warn != nil {
		for _, warning := range s.warnings(spec) {
			options.Warn(warning)
		}
	}
	return s, nil
}

// Close closes the root.
func (s *Sandbox) Close() { s.Tree.Close() }

// View returns a read-only view of the root under s.Pipeline.
func (s *Sandbox) View() *inspect.View {
	options := autorun.Options{Dir: s.Root, Pipeline: func() *guard.Pipeline { return s.Pipeline }}
	if worktree, _ := gitrepo.LinkedWorktree(s.Root); worktree != nil { // run reports a broken one
		options.GitDir = worktree.Common
	}
	return &inspect.View{Authorizer: &authz.Authorizer{Pipeline: s.Pipeline, Tree: s.Tree}, Root: s.Root, Holds: autorun.New(s.Tree, options)}
}

// Compile reads spec's policy from disk and compiles it. It leaves s.Policy and s.Pipeline as they are.
// backingPath is a path to the root that the session's own mount does not cover.
func (s *Sandbox) Compile(spec PolicySpec, backingPath string) (*policy.Policy, *guard.Pipeline, error) {
	loaded, err := policy.Load(backingPath, spec.Policy)
	if err != nil {
		return nil, nil, err
	}
	// Only a session uses the history settings, but every command should report a mistake in them.
	if _, err := history.ReadSettings(strictyaml.Value{}, loaded); err != nil {
		return nil, nil, err
	}
	user, err := config.ForGuards()
	if err != nil {
		return nil, nil, err
	}
	if s.options.HoldsDefaults {
		if err := loaded.AddDefaultHolds(); err != nil {
			return nil, nil, err
		}
	}
	pipeline, err := guard.Compile(loaded, guard.Session{
		Root:         s.Root,
		Scope:        spec.Scope,
		Hidden:       s.Hidden,
		Locked:       config.Paths(),
		SessionState: &s.GuardState,
		Cache:        sessionstore.CompiledPath(),
		User:         user,
		Clock:        s.options.Clock,
	})
	if err != nil {
		return nil, nil, err
	}
	loaded.Files, loaded.Hash = pipeline.Sources()
	return loaded, pipeline, nil
}

// warnings lists the ways in which the policy may not do what its user expects.
func (s *Sandbox) warnings(spec PolicySpec) []string {
	warnings := slices.Clone(s.Pipeline.Notes())
	if i := slices.IndexFunc(s.Policy.Rules, deniesCopyButNotRead); i >= 0 {
		warnings = append(warnings, s.Policy.Rules[i].Source+
			": denying copy is only a tripwire, since a program can read a file and write another; deny read to keep it in")
	}
	if above, found := findPolicyAbove(s.Root); found && spec.Policy == "" {
		warnings = append(warnings, fmt.Sprintf("the %s in %s does not apply to a root beneath it; to be held to it, give that folder as the root",
			policy.RootFile, quote.Single(above)))
	}
	return warnings
}

// findPolicyAbove returns the nearest ancestor of dir that has a policy file.
func findPolicyAbove(dir string) (ancestor string, found bool) {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if _, err := os.Lstat(filepath.Join(dir, policy.RootFile)); err == nil {
			return dir, true
		}
	}
	return "", false
}

func deniesCopyButNotRead(r policy.Rule) bool {
	return r.Deny&groups.Of("copy", "read") == groups.Of("copy")
}
