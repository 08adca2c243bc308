// Package sandbox opens a root and compiles its policy. That is the first step of a session,
// and all that a command needs to answer questions about a policy without mounting anything.
package sandbox

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/egress/vault"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/generated"
	"github.com/sandboxfs/sandboxfs/internal/hold/autorun"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/policy"
)

// PolicySpec says which policy applies to which directory. It holds the values of --root, --policy and --scope.
type PolicySpec struct {
	// Root is "" for the project around the working directory.
	Root string
	// Policy is a file, a preset or "". It applies beside the default preset and the root's own policy file.
	Policy string
	Scope  []string
}

// Options are the optional arguments of Open.
type Options struct {
	// Warn, if not nil, receives what loading the policies has to say.
	Warn func(message string)
	// Hidden are absolute paths to hide, besides the state directory.
	Hidden []string
	// HoldsDefaults adds the default preset's held paths if a policy leaves that preset out.
	HoldsDefaults bool
	// Clock measures the guards' time windows. If it is nil, the machine's clock does.
	Clock clock.Clock
}

// Compiled is a stack of policies, and its pipeline.
type Compiled struct {
	Policies policy.Stack
	Pipeline *guard.Pipeline
	// Bindings are the user's, and the policies' over them.
	Bindings vault.Bindings
	// Files are the absolute paths of all that the policies load. Hash identifies their content, and the user's settings.
	Files []string
	Hash  string
}

// Sandbox is an open root with its compiled policies.
type Sandbox struct {
	projectroot.Project
	Compiled
	Tree *tree.Tree
	// Hidden are Options.Hidden and the state directory.
	Hidden []string
	// GuardState is shared by every pipeline that Compile returns, so that a reload does not reset the guards' counters.
	GuardState guard.SessionState

	spec    PolicySpec
	options Options
}

// Open opens the root and compiles the policy. It changes nothing in the root.
func Open(spec PolicySpec, options Options) (*Sandbox, error) {
	project, err := projectroot.Find(spec.Root)
	if err != nil {
		return nil, err
	}
	root := project.Root
	s := &Sandbox{Project: project, Hidden: slices.Clone(options.Hidden), spec: spec, options: options}
	if stateDir, err := sessionstore.Path(); err == nil {
		if _, isWithin := hostpath.Relative(root, hostpath.Canonical(stateDir)); isWithin {
			return nil, fmt.Errorf("the root %s lies in the state directory, which a sandbox cannot see; choose another", quote.Single(root))
		}
		s.Hidden = append(s.Hidden, stateDir)
	}
	s.Compiled, err = s.Compile(root)
	if err != nil {
		return nil, err
	}
	if file := s.FlagFile(); file != "" {
		s.spec.Policy = file // a reload needs the absolute path, because the working directory may change
	}
	s.Tree, err = tree.Open(root)
	if err != nil {
		return nil, err
	}
	if options.Warn != nil {
		for _, warning := range s.Pipeline.Notes() {
			options.Warn(warning)
		}
	}
	return s, nil
}

// Close closes the root.
func (s *Sandbox) Close() { s.Tree.Close() }

func (s *Sandbox) newFinder() *autorun.Finder {
	options := autorun.Options{Dir: s.Root, Pipeline: func() *guard.Pipeline { return s.Pipeline }}
	if worktree, _ := gitrepo.LinkedWorktree(s.Root); worktree != nil { // run reports a broken one
		options.GitDir = worktree.Common
	}
	return autorun.New(s.Tree, options)
}

// View returns a read-only view of the root under s.Pipeline.
func (s *Sandbox) View() *inspect.View {
	authorizer := &authz.Authorizer{Pipeline: s.Pipeline, Tree: s.Tree}
	if s.Pipeline.HasNoDelete() {
		folders := generated.New(s.Tree, s.Root, time.Now())
		authorizer.Disposables.InGenerated = func(path string) bool { return folders.Contains(path) || folders.InOutput(path) }
	}
	return &inspect.View{Authorizer: authorizer, Root: s.Root, Holds: predictedHolds{Finder: s.newFinder(), tree: s.Tree, pipeline: s.Pipeline}}
}

// FlagFile is the absolute path of the file that --policy names, or "".
func (s *Sandbox) FlagFile() string {
	last := s.Policies[len(s.Policies)-1]
	if last.FromProject || last.Files == nil {
		return ""
	}
	return last.Files[0]
}

func (s *Sandbox) compile(backingPath string, trusted *policy.Trust) (Compiled, error) {
	stack, err := policy.Load(policy.Spec{Root: backingPath, Flag: s.spec.Policy, Start: s.Start, Trust: trusted})
	if err != nil {
		return Compiled{}, err
	}
	// Only a session uses the history settings, but every command should report a mistake in them.
	if _, err := history.ReadSettings(strictyaml.Value{}, stack.History()); err != nil {
		return Compiled{}, err
	}
	user, err := config.ForGuards()
	if err != nil {
		return Compiled{}, err
	}
	bindings, err := readBindings(user, stack)
	if err != nil {
		return Compiled{}, err
	}
	if s.options.HoldsDefaults {
		if err := stack.AddDefaultHolds(); err != nil {
			return Compiled{}, err
		}
	}
	pipeline, err := guard.Compile(stack, guard.Session{
		Root:         s.Root,
		Start:        s.Start,
		GitDirs:      s.GitDirs(),
		Scope:        s.spec.Scope,
		Hidden:       s.Hidden,
		Locked:       config.Paths(),
		SessionState: &s.GuardState,
		Cache:        sessionstore.CompiledPath(),
		User:         user,
		Clock:        s.options.Clock,
	})
	if err != nil {
		return Compiled{}, err
	}
	files, hash := pipeline.Sources()
	return Compiled{Policies: stack, Pipeline: pipeline, Bindings: bindings, Files: files, Hash: hash}, nil
}
