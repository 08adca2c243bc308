package session

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/fsops/held"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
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

// lockedSettingsOf returns the settings in root that an agent cannot change. agent may be nil.
// They include each private file that the host reaches through a symlink, because the sandbox could change that file under the symlink's target.
func lockedSettingsOf(agent *profile.Profile, root string) []string {
	if agent == nil {
		return nil
	}
	locked := slices.Clone(agent.Project.Locked)
	for _, file := range agent.Project.Private {
		if passesSymlink(root, file) {
			locked = append(locked, file)
		}
	}
	return locked
}

// passesSymlink reports whether path, which is relative to root, or one of its ancestors in root is a symlink.
func passesSymlink(root, path string) bool {
	for path != "." {
		if isSymlink(filepath.Join(root, path)) {
			return true
		}
		path, _ = vfs.Split(path)
	}
	return false
}

// privateFiles returns the agent's settings in the root that are served from private copies.
func (s *session) privateFiles() []string {
	return slices.DeleteFunc(slices.Clone(s.profile.Project.Private), func(file string) bool {
		return slices.Contains(s.lockedSettings, file)
	})
}

// applyProfile adds what the agent's profile says about the root to the enforcer's options.
func (s *session) applyProfile() error {
	if s.profile == nil {
		return nil
	}
	project := s.profile.Project
	s.enforceOptions.Agent = &enforce.Agent{
		Placeholders: project.Placeholders,
		Probes:       project.Probes,
		Helpers:      project.Helpers,
		Started:      s.agentStarted,
	}
	files := s.privateFiles()
	if len(files) == 0 {
		return nil
	}
	private, err := held.OpenPrivate(s.home.Held(), files)
	if err != nil {
		return fmt.Errorf("cannot keep the private copies of %s's settings: %w; 'sandboxfs home --reset' starts afresh", s.profile.Name, err)
	}
	s.enforceOptions.Private = private
	return nil
}
