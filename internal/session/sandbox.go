// Package session wires one mount together: a root, its policy, the gate, the
// log and the FUSE server, from start to unmount.
package session

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/quote"
	"github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/policy"
	"github.com/sandboxfs/sandboxfs/policy/guard"
)

// Terms say which directory is held to which policy.
type Terms struct {
	Root, Policy string
	Scope        []string
}

// Options are a session's terms, and how it keeps its record.
type Options struct {
	Terms
	Log, ID                     string
	Notify, AuditOnly, LogReads bool
	// Warn receives what the operator should know of. It must be set.
	Warn func(message string)
}

// Sandbox is a root with its compiled policy. It is all that a question needs.
type Sandbox struct {
	// Root is absolute, with symlinks resolved.
	Root     string
	Policy   *policy.Policy
	pipeline *guard.Pipeline
	tree     *tree.Tree
	hidden   []string
}

// Open loads the terms, and changes nothing. hidden are further files of the session's own.
func Open(terms Terms, warn func(string), hidden ...string) (*Sandbox, error) {
	root, err := tree.Resolve("root", terms.Root)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Root: root, hidden: hidden}
	if dir, err := state.Path(); err == nil {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && contains(resolved, root) {
			return nil, fmt.Errorf("the root %s lies in the state directory, which a sandbox cannot see; choose another", quote.Single(root))
		}
		s.hidden = append(s.hidden, dir)
	}
	if s.Policy, s.pipeline, err = s.compile(terms); err != nil {
		return nil, err
	}
	if s.tree, err = tree.Open(root); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(s.Policy.Rules, deniesOnlyCopy); i >= 0 {
		warn(s.Policy.Rules[i].Source + ": denying copy is only a tripwire, since a program can read a file and write another; deny read to keep it in")
	}
	return s, nil
}

func deniesOnlyCopy(r policy.Rule) bool {
	return r.Deny&groups.Of("copy", "read") == groups.Of("copy")
}

func (s *Sandbox) compile(terms Terms) (*policy.Policy, *guard.Pipeline, error) {
	loaded, err := policy.Load(s.Root, terms.Policy)
	if err != nil {
		return nil, nil, err
	}
	session := guard.Session{Root: s.Root, Scope: terms.Scope, Hidden: s.hidden}
	if dir, err := state.ConfigPath(); err == nil {
		session.Locked = []string{dir}
	}
	pipeline, err := guard.Compile(loaded, session)
	return loaded, pipeline, err
}

// Close releases the root.
func (s *Sandbox) Close() { s.tree.Close() }

func contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
