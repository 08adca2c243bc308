package session

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/policytool/lint"
	"github.com/sandboxfs/sandboxfs/policy"
)

// ErrInside starts the error for an attempt to review a live session's policy from within.
var ErrInside = errors.New("this is inside a sandbox, whose own policy can be checked and explained only from outside")

// OpenForReview is Open for a command that shows a whole policy. A session does not
// give its own away, since that would reveal what it hides, and the policy that the
// root would get by default must not pass for it.
func OpenForReview(terms PolicySpec, warn func(string)) (*Sandbox, error) {
	if terms.Policy == "" {
		if client := query.Connect(terms.Root); client != nil && (terms.Root == "." || contains(client.Root(), absolute(terms.Root))) {
			return nil, fmt.Errorf("%w; here, use 'sandboxfs inspect PATH', read %s, or name a policy with --policy", ErrInside, filepath.Join(client.Root(), ".sandboxfs", "README"))
		}
	}
	return Open(terms, warn)
}

// Check gives the error that keeps a policy from loading, or else its warnings.
// file, if given, stands for --policy, except that the root's own is taken as a
// session would take it: untrusted, and on top of the default preset.
func Check(terms PolicySpec, file string) ([]lint.Finding, error) {
	open := OpenForReview
	if filepath.Base(file) == policy.RootFile && absolute(filepath.Dir(file)) == absolute(terms.Root) && absolute(file) != "" {
		open = func(terms PolicySpec, warn func(string)) (*Sandbox, error) { return Open(terms, warn) }
	} else if file != "" {
		terms.Policy = file
	}
	s, err := open(terms, func(string) {}) // what loading warns of is among the findings
	if err != nil {
		if mistake, inText := lint.Mistake(err); inText {
			return []lint.Finding{mistake}, nil
		}
		return nil, err
	}
	defer s.Close()
	subject := lint.Subject{Root: s.Root, Rules: s.pipeline.Rules(), Pipeline: s.pipeline, Look: s.look}
	findings := append(lint.Warnings(subject), lint.Tracked(s.Root, s.pipeline)...)
	for _, note := range s.pipeline.Notes() {
		findings = append(findings, lint.Finding{Severity: "warning", Check: "loading", Message: quote.Text(note)})
	}
	return findings, nil
}

func (s *Sandbox) look(path string) (exists, isDir bool) {
	file, err := s.tree.Stat(path)
	return err == nil, err == nil && file.IsDir()
}

// Stages gives the guards that the policy compiles to, in their order.
func (s *Sandbox) Stages() []inspect.Stage { return s.view().Stages() }

// Walk takes a tool through the guards, on a path as a person gives it.
func (s *Sandbox) Walk(tool, path string) (inspect.Trace, error) {
	tools := groups.Tools()
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	tool, err := strictyaml.Choose("tool", tool, names)
	if err != nil {
		return inspect.Trace{}, err
	}
	if path, err = query.PlaceIn(s.Root).FromRoot(path); err != nil {
		return inspect.Trace{}, err
	}
	return s.view().Trace(tools[slices.Index(names, tool)], path)
}
