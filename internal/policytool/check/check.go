// Package check is the back end of policy check and policy explain, which look at a whole policy from outside a sandbox.
package check

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/policytool/lint"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// ErrInside starts the error for an attempt to see a live session's policy from inside that session.
var ErrInside = errors.New("this is inside a sandbox, whose own policy can be checked and explained only from outside")

// Open is sandbox.Open for a command that shows a whole policy. Inside a sandbox it fails with ErrInside, unless spec names a policy.
// A session does not disclose its policy, which would reveal what it hides, and the root's default policy could be mistaken for it.
func Open(spec sandbox.PolicySpec, options sandbox.Options) (*sandbox.Sandbox, error) {
	if spec.Policy == "" {
		if live := query.ConnectToRoot(spec.Root); live != nil {
			readme := filepath.Join(live.Root(), vfs.OwnFolder, "README")
			return nil, fmt.Errorf("%w; here, use 'sandboxfs inspect PATH', read %s, or name a policy with --policy", ErrInside, readme)
		}
	}
	return sandbox.Open(spec, options)
}

// Policy returns the mistake that keeps a policy from loading, or else the policy's warnings.
// If file is not "", it names the policy in place of spec.Policy.
func Policy(spec sandbox.PolicySpec, file string) ([]lint.Finding, error) {
	s, err := openFile(spec, file)
	if err != nil {
		if mistake, isInText := lint.Mistake(err); isInText {
			return []lint.Finding{mistake}, nil
		}
		return nil, err
	}
	defer s.Close()
	findings := lint.Warnings(s)
	findings = append(findings, lint.Tracked(s.Root, s.Pipeline)...)
	for _, note := range s.Pipeline.Notes() {
		findings = append(findings, lint.Finding{Severity: lint.Warning, Check: "loading", Message: quote.Text(note)})
	}
	return findings, nil
}

// openFile loads the policy to check. It prints no warnings, because Policy returns them as findings.
// The root's own policy file is loaded as a session would load it, with the trust that it has.
func openFile(spec sandbox.PolicySpec, file string) (*sandbox.Sandbox, error) {
	if isRootFile(file, spec.Root) {
		return sandbox.Open(spec, sandbox.Options{})
	}
	if file != "" {
		spec.Policy = file
	}
	return Open(spec, sandbox.Options{})
}

// isRootFile reports whether file exists and is root's own policy file.
func isRootFile(file, root string) bool {
	project, _ := projectroot.Find(root) // opening the root reports a failure
	return filepath.Base(file) == policy.RootFile &&
		hostpath.Canonical(filepath.Dir(file)) == project.Root &&
		hostpath.Canonical(file) != ""
}

// Trace returns each guard's answer to a call of the named tool on path, which is absolute or relative to the working directory.
func Trace(s *sandbox.Sandbox, toolName, path string) (inspect.Trace, error) {
	tools := groups.Tools()
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	toolName, err := strictyaml.Choose("tool", toolName, names)
	if err != nil {
		return inspect.Trace{}, err
	}
	name, err := hostpath.PlaceIn(s.Root).FromRoot(path)
	if err != nil {
		return inspect.Trace{}, err
	}
	return s.View().Trace(tools[slices.Index(names, toolName)], name)
}
