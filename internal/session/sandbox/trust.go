package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/session/trust"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Compile reads the policies from disk and compiles them. It leaves s.Compiled as it is.
// backingPath is a path to the root that the session's own mount does not cover.
func (s *Sandbox) Compile(backingPath string) (Compiled, error) {
	record := trust.Read(s.Root)
	if record.Files == nil {
		return s.compile(backingPath, nil)
	}
	trusted := &policy.Trust{Digests: map[string]string{}}
	for _, file := range record.Files {
		trusted.Digests[string(file.Path)] = file.SHA256
	}
	compiled, err := s.compile(backingPath, trusted)
	if !errors.Is(err, policy.ErrChanged) {
		return compiled, err
	}
	compiled, err = s.compile(backingPath, nil)
	if err != nil {
		return compiled, fmt.Errorf("%v: %w", policy.ErrChanged, err)
	}
	return compiled, nil
}

// Trusted is what Trust has recorded.
type Trusted struct {
	trust.Record
	Loosenings []policy.Loosening
}

// Trust loads a root's policy as a trusted one, and records it and the tracked keys as they are. It records nothing if the policy has a mistake.
func Trust(named string) (Trusted, error) {
	project, err := projectroot.Find(named)
	if err != nil {
		return Trusted{}, err
	}
	s := &Sandbox{Project: project}
	loaded := policy.NewTrust()
	s.Compiled, err = s.compile(s.Root, loaded)
	if err != nil {
		return Trusted{}, err
	}
	s.Tree, err = tree.Open(s.Root)
	if err != nil {
		return Trusted{}, err
	}
	defer s.Close()
	trusted := Trusted{Record: trust.Record{Root: quote.Text(s.Root), Keys: s.trackedKeys()}, Loosenings: loaded.Loosenings}
	if len(loaded.Digests) == 0 && trusted.Keys == nil {
		return Trusted{}, fmt.Errorf("%s has no %s, so there is nothing to trust; 'sandboxfs init' writes one", quote.Single(s.Root), policy.RootFile)
	}
	for _, path := range slices.Sorted(maps.Keys(loaded.Digests)) {
		trusted.Files = append(trusted.Files, trust.File{Path: quote.Text(path), SHA256: loaded.Digests[path]})
	}
	return trusted, trust.Write(trusted.Record)
}
