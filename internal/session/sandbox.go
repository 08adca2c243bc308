// Package session wires one mount together: a root, its policy, the enforcer, the
// log and the FUSE server, from start to unmount.
package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// ErrReported is a failure whose cause another process has already printed.
var ErrReported = errors.New("the mount failed")

// PolicySpec say which directory is held to which policy.
type PolicySpec struct {
	Root, Policy string
	Scope        []string
	// locked are further paths, relative to the root, that cannot be changed.
	locked []string
}

// Options are a session's terms, and how it keeps its record.
type Options struct {
	PolicySpec
	Log, ID                     string
	Notify, AuditOnly, LogReads bool
	History                     bool
	// AskTimeout is how long an operation waits for a person who is watching. Zero is the longest.
	AskTimeout time.Duration
	// Labels are KEY=VALUE pairs for every record.
	Labels []string
	// Warn receives what the operator should know of. It must be set.
	Warn func(message string)
}

// RunOptions are the choices that only a run has.
type RunOptions struct {
	Options
	Timeout           time.Duration
	Report            string
	FailOnDeny, Quiet bool
	// Jail has the paths that flags name. Net, if not "", is "host" or "none" whatever the files say.
	Jail policy.Jail
	Net  string
	// Profile, if not "", names the agent's profile, whatever the command is.
	Profile string
}

// MountOptions are the choices that only a mount has.
type MountOptions struct {
	Options
	Mountpoint, Listen string
	AllowOther, Detach bool
	// Mkdir makes the mountpoint if it is absent.
	Mkdir bool
	// Owner, if not nil, is shown as every file's.
	Owner    *vfs.Owner
	Rotation audit.Rotation
}

// Sandbox is a root with its compiled policy. It is all that a question needs.
type Sandbox struct {
	// Root is absolute, with symlinks resolved.
	Root     string
	Policy   *policy.Policy
	pipeline *guard.Pipeline
	tree     *tree.Tree
	hidden   []string
	memory   guard.SessionState
}

// Open loads the terms, and changes nothing. hidden are further files of the session's own.
func Open(terms PolicySpec, warn func(string), hidden ...string) (*Sandbox, error) {
	root, err := tree.Resolve("root", terms.Root)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Root: root, hidden: hidden}
	if dir, err := sessionstore.Path(); err == nil {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && contains(resolved, root) {
			return nil, fmt.Errorf("the root %s lies in the state directory, which a sandbox cannot see; choose another", quote.Single(root))
		}
		s.hidden = append(s.hidden, dir)
	}
	if s.Policy, s.pipeline, err = s.compile(terms, root); err != nil {
		return nil, err
	}
	if s.tree, err = tree.Open(root); err != nil {
		return nil, err
	}
	for _, note := range s.pipeline.Notes() {
		warn(note)
	}
	if i := slices.IndexFunc(s.Policy.Rules, deniesOnlyCopy); i >= 0 {
		warn(s.Policy.Rules[i].Source + ": denying copy is only a tripwire, since a program can read a file and write another; deny read to keep it in")
	}
	if above, found := policyAbove(root); found && terms.Policy == "" {
		warn(fmt.Sprintf("the %s in %s does not apply to a root beneath it; to be held to it, give that folder as the root", policy.RootFile, quote.Single(above)))
	}
	return s, nil
}

// policyAbove finds the folder whose policy a person in one of its subfolders may think is in force.
func policyAbove(dir string) (string, bool) {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if _, err := os.Lstat(filepath.Join(dir, policy.RootFile)); err == nil {
			return dir, true
		}
	}
	return "", false
}

func deniesOnlyCopy(r policy.Rule) bool {
	return r.Deny&groups.Of("copy", "read") == groups.Of("copy")
}

// compile loads the terms' policy. backing is a path to the root that no mount of ours covers.
func (s *Sandbox) compile(terms PolicySpec, backing string) (*policy.Policy, *guard.Pipeline, error) {
	loaded, err := policy.Load(backing, terms.Policy)
	if err != nil {
		return nil, nil, err
	}
	if _, err := history.ReadSettings(strictyaml.Value{}, loaded); err != nil {
		return nil, nil, err
	}
	user, err := config.ForGuards()
	if err != nil {
		return nil, nil, err
	}
	session := guard.Session{Root: s.Root, Scope: terms.Scope, Hidden: s.hidden, Locked: config.Paths(), SessionState: &s.memory, Cache: sessionstore.CompiledPath(), User: user}
	for _, path := range terms.locked {
		session.Locked = append(session.Locked, filepath.Join(s.Root, path))
	}
	pipeline, err := guard.Compile(loaded, session)
	if err == nil {
		loaded.Files, loaded.Hash = pipeline.Sources()
	}
	return loaded, pipeline, err
}

// Close releases the root.
func (s *Sandbox) Close() { s.tree.Close() }

func contains(dir, path string) bool {
	_, isWithin := hostpath.Relative(path, dir)
	return isWithin
}
