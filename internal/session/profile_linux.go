package session

import (
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
)

// chooseProfile returns the profile with the given name. If name is "", it returns the profile for the command, or nil if there is none.
func chooseProfile(profiles profile.Set, name string, argv []string, root string) (*profile.Profile, error) {
	if name != "" {
		return profiles.Named(name)
	}
	// A profile gives the command the agent's login, so a symlink that came with a repository must not choose one.
	chosen := profiles.For(argv, func(command string) []string {
		return mountplan.SymlinkChain(mountplan.FindCommand(command, hostpath.PlaceIn(root).Dir), root)
	})
	return chosen, nil
}

// applyProfile adds what the agent's profile says about the root to the enforcer's options.
func (s *session) applyProfile() {
	if s.profile == nil {
		return
	}
	project := s.profile.Project
	s.enforceOptions.Agent = &enforce.Agent{
		Placeholders: project.Placeholders,
		Probes:       project.Probes,
		Helpers:      project.Helpers,
		Started:      s.agentStarted,
	}
}
