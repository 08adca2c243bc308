package policy

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// RootFile is the policy that a root may carry.
const RootFile = ".sandboxfs.yaml"

const (
	defaultPreset = "default"
	// noPreset, under extends, leaves the default preset out.
	noPreset = "none"
)

// Spec says which policies apply.
type Spec struct {
	Root string
	// Flag is the value of --policy: a file, a preset, or "".
	Flag string
	// Start is the folder that Flag's patterns start from, relative to the root. "" is the root.
	Start string
	// Trust is for the root's own policy file.
	Trust *Trust
}

// Stack is the policies that apply together: the project's, and then the flag's. An operation must pass each.
// It is never empty. The default preset is part of the last, since it has no verdict that could outrank another.
type Stack []*Policy

// Load reads the policies for a root.
func Load(spec Spec) (Stack, error) {
	root, err := filepath.Abs(spec.Root)
	if err != nil {
		return nil, err
	}
	spec.Root = root
	spec.Start = cmp.Or(spec.Start, ".")
	loaders, err := loadEach(spec)
	if err != nil {
		return nil, err
	}
	isLeftOut := slices.ContainsFunc(loaders, func(l *loader) bool { return l.extendsNone })
	isAskedFor := slices.ContainsFunc(loaders, func(l *loader) bool { return l.extendsDefault })
	if !isLeftOut || isAskedFor {
		if err := loaders[len(loaders)-1].addDefaultPreset(); err != nil {
			return nil, err
		}
	}
	var stack Stack
	for _, l := range loaders {
		stack = append(stack, l.finish())
	}
	return stack, nil
}

// DefaultStack gives the default preset alone.
func DefaultStack() (Stack, error) {
	l := newLoader("/", ".")
	err := l.addDefaultPreset()
	return Stack{l.finish()}, err
}

// loadEach reads the project's policy and the flag's. If there is neither, it gives one that is empty.
// The project's is a layer of its own even if the flag's extends it, so that no allow of the flag's opens what it denies.
func loadEach(spec Spec) ([]*loader, error) {
	flag := newLoader(spec.Root, spec.Start)
	flag.projectTrust = spec.Trust
	if spec.Flag != "" {
		if err := flag.loadFlag(spec.Flag); err != nil {
			return nil, err
		}
	}
	_, err := os.Lstat(filepath.Join(spec.Root, RootFile))
	if errors.Is(err, fs.ErrNotExist) || flag.namesRootFile {
		return []*loader{flag}, nil
	}
	project := newLoader(spec.Root, ".")
	project.projectTrust = spec.Trust
	project.policy.FromProject = true
	err = project.loadTop(project.rootFileSource())
	if spec.Flag == "" {
		return []*loader{project}, err
	}
	return []*loader{project, flag}, err
}

// Default is the strictest verdict that applies where no rule has one.
func (s Stack) Default() Verdict {
	strictest := Allow
	for _, p := range s {
		strictest = min(strictest, p.Default)
	}
	return strictest
}

// Jail merges the jail keys.
func (s Stack) Jail() (jail Jail) {
	for _, p := range s {
		jail.Add(p.Jail)
	}
	return jail
}

// History gives the history keys. A later one overrides an earlier one.
func (s Stack) History() (sections []Section) {
	for _, p := range s {
		sections = append(sections, p.History...)
	}
	return sections
}
